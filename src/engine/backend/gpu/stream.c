#include "engine/backend/gpu/stream.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/backend/gpu/card.h"
#include "engine/runtime/clock.h"

/* Most passes end sooner than a sleeping thread could be woken. */
#define SPIN_MS 20
#define SLEEP_US 100

void require_success(Query *query, const char *call, CUresult result)
{
    Problem problem;
    if (!driver_succeeded(&problem, call, result))
        query_decline(query, DECLINE_FAULT, "%s", problem.text);
}

CUstream stream_use(Query *query)
{
    Stream *stream = query->queue;
    stream->busy = true;
    return stream->handle;
}

void stream_finish(Query *query)
{
    Stream *stream = query->queue;
    if (!stream || !stream->busy)
        return;
    double start = clock_ms();
    CUresult state;
    while ((state = api.cuStreamQuery(stream->handle)) == CUDA_ERROR_NOT_READY) {
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
        if (clock_ms() < start + SPIN_MS)
            sched_yield();
        else
            usleep(SLEEP_US);
    }
    require_success(query, "a kernel or copy", state);
    stream->busy = false;
}

/* A stream whose making failed part of the way is kept, and completed by its next query. */
void stream_open(Query *query)
{
    Card *card = query_card(query);
    pthread_mutex_lock(&card->lock);
    Stream *stream = card->idle_streams;
    card->idle_streams = stream ? stream->next_idle : NULL;
    pthread_mutex_unlock(&card->lock);
    stream = stream ? stream : calloc(1, sizeof *stream);
    if (!stream)
        query_out_of_memory(query, &host_pool);
    stream->card = card;
    query->queue = stream;

    REQUIRE(query, cuCtxSetCurrent, card->context);
    if (!stream->handle)
        REQUIRE(query, cuStreamCreate, &stream->handle, CU_STREAM_NON_BLOCKING);
    if (!stream->tally)
        REQUIRE(query, cuMemAlloc, &stream->tally, sizeof(Tally));
    if (!stream->pinned)
        REQUIRE(query, cuMemHostAlloc, (void **)&stream->pinned, sizeof(Pinned), CU_MEMHOSTALLOC_DEVICEMAP);
    stream->pinned->cancelled = false;
}

static CUresult stop_stream(const Stream *stream)
{
    if (stream->pinned)
        stream->pinned->cancelled = true;
    return api.cuStreamSynchronize(stream->handle);
}

void stream_close(Query *query)
{
    Stream *stream = query->queue;
    Problem problem;
    if (!stream)
        return;
    Card *card = stream->card;
    query->queue = NULL;
    /* An error that the stream still reports is the kind that lasts as long as the process. */
    bool suspect = stream->busy || query->declined.reason != DECLINE_INEXACT;
    if (suspect && stream->handle && !driver_succeeded(&problem, "a kernel or copy", stop_stream(stream)))
        card_fail(card, &problem);
    if (stream->prefetching && !DRIVER(&problem, cuStreamSynchronize, stream->prefetches))
        card_fail(card, &problem);
    stream->busy = stream->prefetching = false;
    pthread_mutex_lock(&card->lock);
    stream->next_idle = card->idle_streams;
    card->idle_streams = stream;
    pthread_mutex_unlock(&card->lock);
}
