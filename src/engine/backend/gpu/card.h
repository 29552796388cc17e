/* A GPU as a Device: its context, its memory and its queues. Kernels are cached under its id. */
#ifndef STRATA_ENGINE_BACKEND_GPU_CARD_H
#define STRATA_ENGINE_BACKEND_GPU_CARD_H

#include "engine/backend/gpu/api.h"
#include "engine/runtime/query.h"

typedef enum CardState {
    CARD_CLOSED,
    CARD_STARTING,
    CARD_READY,
    CARD_ABSENT,
    CARD_FAILED,
} CardState;

typedef struct Card {
    Device device;
    Pool pool;
    Pinner pinner;
    _Atomic CardState state;
    _Atomic u64 compiles;
    _Atomic bool has_started_shared_kernels;

    /* Written while the state is CARD_STARTING, by the thread that starts it. */
    u32 ordinal;
    CUcontext context;
    int multiprocessors;
    int cache_bytes;
    int architecture; /* 90 for sm_90 */
    int compiler_version;
    int pins_at_host_addresses;
    int is_integrated; /* its memory is the host's */
    u64 free_at_start;
    EngineStatus described;
    double next_try;
    double retry_ms;

    pthread_mutex_t lock; /* for changes of state, and the next two */
    Problem trouble;
    struct Stream *idle_streams;

    _Atomic bool staging_taken;
    char *staging; /* pinned; it belongs to whoever has taken it */
} Card;

/* `card` is all zero but its device, and never moves. */
void card_init(Card *card);

/* Starts it in the background, and waits up to `wait_ms`. Returns NULL if it is ready, or why not. */
const char *card_open(Card *card, const QueryHeader *header, double wait_ms);

/* Any thread must call it before its first driver call. */
bool card_enter(const Card *card, Problem *problem);

/* Takes it out of use until the engine restarts. */
void card_fail(Card *card, const Problem *problem);

void card_describe(const Card *card, EngineStatus *status);

/* Of a query whose device is one. */
static inline Card *query_card(const Query *query)
{
    assert(query->device->processor == PROCESSOR_GPU);
    return (Card *)query->device;
}

#endif
