/*
 * A query's result, pulled from the engine a batch at a time.
 *
 * The engine holds the rest of the rows only while ExecutorRun does. When that returns early, as for a
 * cursor, they go to a temporary file. So an idle cursor holds nothing in the engine, and survives its
 * restart.
 */
#ifndef STRATA_PG_EXECUTOR_CLIENT_RESULT_STREAM_H
#define STRATA_PG_EXECUTOR_CLIENT_RESULT_STREAM_H

#include "lib/ilist.h"
#include "nodes/execnodes.h"
#include "storage/buffile.h"
#include "utils/resowner.h"

#include "common/protocol/batch.h"
#include "pg/executor/client/client.h"

typedef struct ResultStream {
    bool is_started; /* and not closed since */
    u64 count;       /* of all rows */

    /* The batch at hand. Its values last until the next seek, detach or close. */
    u64 first;
    u64 end;
    BatchColumn *columns;
    u64 width;
    Message message;

    /* The rest is private. */
    EState *estate;
    ResourceOwner owner;
    MemoryContextCallback on_reset;
    bool keeps_all;
    bool is_open; /* it has `channel`, and is listed */
    dlist_node link;
    Channel channel;
    u64 received;
    BufFile *spool;
    List *spooled;
} ResultStream;

/* It must not move. With `keeps_all`, any row can be visited again. An error frees all that it holds. */
void result_stream_init(ResultStream *stream, EState *estate, bool keeps_all);

/*
 * Takes over a MESSAGE_RESULT whose report has been read, and the channel. The stream must be closed. False
 * if the message is invalid; close the stream then too.
 */
bool result_stream_start(ResultStream *stream, Conversation *conversation);

/*
 * Brings the batch with that row to hand, or raises an error: it is too late to fall back. Rows are first
 * visited in order, and earlier batches only with `keeps_all`.
 */
void result_stream_seek(ResultStream *stream, u64 row);

bool result_stream_can_rewind(const ResultStream *stream);

/* Fetches what the engine still has, and gives the channel back. Past one batch that takes a file. */
void result_stream_detach(ResultStream *stream);

/* Drops the result, if there is one, and cancels what the engine has not sent. Another may be started. */
void result_stream_close(ResultStream *stream);

/*
 * For the end of ExecutorRun; `reached_end` says that it asked for every row. The nodes below may have
 * stopped early even so, and their streams are closed only if nothing can read them again.
 */
void result_streams_pause(const EState *estate, bool reached_end);

/*
 * For an error in ExecutorRun, after which no row may be read. A failed cursor keeps its EState until its
 * transaction ends, which is too long for the engine to wait. It raises no error.
 */
void result_streams_abandon(const EState *estate);

#endif
