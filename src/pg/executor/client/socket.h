/*
 * The engine's Unix socket, which is open only to the server's user. It lies outside the data directory,
 * where pg_rewind and other tools expect only plain files.
 */
#ifndef STRATA_PG_EXECUTOR_CLIENT_SOCKET_H
#define STRATA_PG_EXECUTOR_CLIENT_SOCKET_H

#include <sys/socket.h>

#include "common/protocol/message.h"

/* For the launcher alone, which holds its lock. Failure is FATAL. The socket goes when the process exits. */
int socket_listen(void);

/* Returns a socket that does not block, or -1 with errno set: ENOENT or ECONNREFUSED if nobody listens. */
int socket_connect(void);

void socket_close(Channel *channel);

#endif
