/* A backend's conversation with the engine, which it starts if need be. */
#ifndef STRATA_EXECUTOR_CLIENT_H
#define STRATA_EXECUTOR_CLIENT_H

#include "common/protocol/message.h"

/* client_converse sets it up, and frees what it holds. */
typedef struct Conversation {
    Channel channel;
    Writer outgoing;
    RowsBuilder rows; /* on their way into `outgoing` */
    Message incoming;
    u64 chunk_bytes_sent;
    bool spins;          /* before it sleeps: the engine is not expected to need every core */
    const char *failure; /* why the engine could not be heard; in CurrentMemoryContext */
} Conversation;

/*
 * Calls `talk`, which returns true if it heard the engine out. Otherwise, and on an error, the socket is
 * closed, which cancels the engine's work. Conversations may nest.
 */
bool client_converse(Conversation *conversation, bool (*talk)(Conversation *conversation, void *context),
                     void *context);

/* Writes a QueryHeader with the current settings. */
void client_write_header(Writer *message, bool prewarms);

/* Sends and empties `outgoing`, then waits for `incoming`. Sets `failure` if it returns false. */
bool client_exchange(Conversation *conversation, MessageKind kind);

#endif
