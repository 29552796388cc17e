/* A running query's queue of work on the device. It is the query's `queue`. */
#ifndef STRATA_ENGINE_BACKEND_GPU_STREAM_H
#define STRATA_ENGINE_BACKEND_GPU_STREAM_H

#include "cuda/launch.h"
#include "engine/backend/gpu/card.h"

#define RESULT_BUFFER_BYTES (64 << 10)

/* Kernels read `cancelled` where it lies, so stopping one needs no call that could queue behind it. */
typedef struct Pinned {
    Tally start;
    Outcome result;
    _Atomic u32 cancelled;
    _Alignas(BLOCK_ALIGNMENT) char result_buffer[RESULT_BUFFER_BYTES];
} Pinned;

typedef struct Stream {
    struct Stream *next_idle;
    Card *card;
    CUstream handle;
    CUstream prefetches;
    CUdeviceptr tally;
    Pinned *pinned;
    bool tally_is_zero;
    bool busy;
    bool prefetching;
} Stream;

void stream_open(Query *query);

/* Stops its work and waits for that. It never declines the query. */
void stream_close(Query *query);

/* The handle to queue work on. */
CUstream stream_use(Query *query);
void stream_finish(Query *query);

/* Declines the query if the call failed. */
void require_success(Query *query, const char *call, CUresult result);
#define REQUIRE(query, call, ...) require_success(query, #call, api.call(__VA_ARGS__))

#endif
