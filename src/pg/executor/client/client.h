/* A backend's conversation with the engine, which it starts if need be. */
#ifndef STRATA_PG_EXECUTOR_CLIENT_CLIENT_H
#define STRATA_PG_EXECUTOR_CLIENT_CLIENT_H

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

/* Starts a message of the innermost conversation with a QueryHeader, from the current settings. */
void client_write_header(Writer *message, Loading loading);

/*
 * Sends and empties `outgoing`, then waits for `incoming`, which lasts until the next exchange. It waits
 * without limit but interruptibly, so hold no LWLock. If it returns false, `failure` is set and `talk` must
 * end.
 */
bool client_exchange(Conversation *conversation, MessageKind kind);

/* Takes the channel of a conversation that is not over. The caller ends it with client_release. */
Channel client_take_channel(Conversation *conversation);

/* Keeps it for another query if the engine was heard out; otherwise closes it. It raises no error. */
void client_release(Channel *channel, bool heard_out);

#endif
