/* The engine's Unix socket, which lies in the data directory and is open only to the server's user. */
#ifndef STRATA_EXECUTOR_SOCKET_H
#define STRATA_EXECUTOR_SOCKET_H

#include <sys/socket.h>

#include "common/protocol/message.h"

/* Both return -1 with errno set on failure. A connected socket does not block. */
int socket_listen(void);
int socket_connect(void);

void socket_close(Channel *channel);

#endif
