/* Opens and closes the engine's socket. */
#include "postgres.h"

#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "storage/fd.h"

#include "pg/executor/nodes/socket.h"

static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = ENGINE_SOCKET};

static int give_up(int socket)
{
    int saved = errno;
    if (socket >= 0)
        close(socket);
    errno = saved;
    return -1;
}

int socket_listen(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    unlink(ENGINE_SOCKET);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(ENGINE_SOCKET, S_IRUSR | S_IWUSR) != 0 || listen(listener, SOMAXCONN) != 0)
        return give_up(listener);
    return listener;
}

int socket_connect(void)
{
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || connect(connection, (const struct sockaddr *)&address, sizeof address) != 0)
        return give_up(connection);
    ReserveExternalFD();
    return connection;
}

void socket_close(Channel *channel)
{
    if (channel->descriptor >= 0)
        close(channel->descriptor);
    if (channel->socket >= 0) {
        close(channel->socket);
        ReleaseExternalFD();
    }
    window_close(&channel->own_window);
    window_close(&channel->peer_window);
    channel->socket = -1;
    channel->descriptor = -1;
}
