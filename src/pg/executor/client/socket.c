/*
 * The socket has a folder of its own with a random name, which no other user can make first or enter.
 * A file in the data directory tells backends the name.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "pg/executor/client/socket.h"

#define ADDRESS_FILE ENGINE_DIRECTORY "/address"
#define FOLDER_PATTERN "/.s.strata.XXXXXX"
#define SOCKET_NAME "/socket"

/* pg_rewind and snapshots copy the file to other clusters, which must not reach this one's engine by it. */
typedef struct Address {
    TimestampTz server_start;
    int64 server_pid;
    char folder[sizeof((struct sockaddr_un){0}).sun_path - sizeof SOCKET_NAME + 1];
} Address;

static Address own_address;

static struct sockaddr_un socket_at(const Address *address)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "%s" SOCKET_NAME, address->folder);
    return name;
}

static int give_up(int descriptor, int error)
{
    if (descriptor >= 0)
        close(descriptor);
    errno = error;
    return -1;
}

static bool read_address(Address *address)
{
    int file = BasicOpenFile(ADDRESS_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool complete = read(file, address, sizeof *address) == sizeof *address &&
                    memchr(address->folder, '\0', sizeof address->folder);
    give_up(file, ENOENT);
    return complete;
}

static void write_address(const Address *address)
{
    int file = BasicOpenFile(ADDRESS_FILE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC);
    errno = file < 0 ? errno : ENOSPC;
    if (file < 0 || write(file, address, sizeof *address) != sizeof *address || close(file) != 0 ||
        rename(ADDRESS_FILE ".new", ADDRESS_FILE) != 0)
        ereport(FATAL, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", ADDRESS_FILE));
}

/* Once a cleaner of temporary files has removed the folder, anyone may make another of its name. */
static bool folder_is_ours(const Address *address)
{
    struct stat folder;
    return lstat(address->folder, &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_uid == geteuid();
}

static bool listener_is_ours(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static int connect_to(const Address *address)
{
    if (!folder_is_ours(address))
        return give_up(-1, ENOENT);
    struct sockaddr_un name = socket_at(address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&name, sizeof name) != 0)
        return give_up(connection, errno);
    return listener_is_ours(connection) ? connection : give_up(connection, ECONNREFUSED);
}

static void remove_folder(const Address *address)
{
    if (!folder_is_ours(address))
        return;
    struct sockaddr_un name = socket_at(address);
    unlink(name.sun_path);
    rmdir(address->folder);
}

/* What a crash left, and the socket that version 1.0 kept in the data directory. */
static void remove_leftovers(void)
{
    Address last;
    unlink(ENGINE_DIRECTORY SOCKET_NAME);
    if (!read_address(&last))
        return;
    int connection = connect_to(&last);
    if (connection >= 0)
        close(connection);
    else if (errno == ECONNREFUSED)
        remove_folder(&last);
}

static void stop_listening(int code, Datum unused)
{
    unlink(ADDRESS_FILE);
    remove_folder(&own_address);
}

static bool is_in_data_directory(const char *path)
{
    char real[PATH_MAX], data[PATH_MAX];
    return realpath(path, real) && realpath(DataDir, data) && path_is_prefix_of_path(data, real);
}

static int listen_under(const char *parent, Address *address)
{
    if (snprintf(address->folder, sizeof address->folder, "%s" FOLDER_PATTERN, parent) >=
        (int)sizeof address->folder)
        return give_up(-1, ENAMETOOLONG);
    if (!mkdtemp(address->folder))
        return -1;
    struct sockaddr_un name = socket_at(address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&name, sizeof name) == 0 &&
        chmod(name.sun_path, S_IRUSR | S_IWUSR) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    int error = errno;
    remove_folder(address);
    return give_up(listener, error);
}

/* A container with a read-only root may have only one of these to write to. */
static List *possible_parents(void)
{
    List *configured = NIL;
    SplitDirectoriesString(pstrdup(Unix_socket_directories), ',', &configured);
    return list_concat(configured, list_make2("/tmp", "/dev/shm"));
}

int socket_listen(void)
{
    ListCell *cell;
    remove_leftovers();
    own_address = (Address){PgStartTime, PostmasterPid};
    foreach (cell, possible_parents()) {
        const char *parent = lfirst(cell);
        if (!is_absolute_path(parent) || is_in_data_directory(parent))
            continue;
        int listener = listen_under(parent, &own_address);
        if (listener >= 0) {
            on_proc_exit(stop_listening, 0);
            write_address(&own_address);
            return listener;
        }
        ereport(LOG, errcode_for_socket_access(),
                errmsg("could not make the strata engine's socket under \"%s\": %m", parent));
    }
    ereport(FATAL, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("no directory can hold the strata engine's socket"),
            errhint("Add one outside the data directory to unix_socket_directories."));
}

int socket_connect(void)
{
    Address address;
    if (!read_address(&address))
        return -1;
    if (address.server_start != PgStartTime || address.server_pid != PostmasterPid)
        return give_up(-1, ENOENT);
    int connection = connect_to(&address);
    if (connection >= 0)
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
