/* The threads that all queries share. */
#ifndef STRATA_ENGINE_RUNTIME_WORKERS_H
#define STRATA_ENGINE_RUNTIME_WORKERS_H

#include "common/plane/portable.h"

#define MAX_THREADS 1024

typedef struct Work {
    u64 tasks;
    u32 threads; /* at most; the caller is one of them */
    /* `place` is below `threads`, and no two tasks run in one place at once. Returning false ends
     * the work. */
    bool (*run)(void *context, u32 place, u64 task);
    void *context;
} Work;

/* Returns when no task is left or running. The caller takes tasks too, so other work cannot starve it. */
void workers_run(const Work *work);

/* Calls `run` for each slice of `size` of the numbers below `count`. */
typedef void SliceWork(void *context, u64 first, u64 end);
void workers_run_slices(u32 threads, u64 count, u64 size, SliceWork *run, void *context);

/* Spreads the page faults of fresh memory over threads, too. */
void workers_clear(u32 threads, void *memory, u64 size);

u32 workers_available(void);

/* Starts a detached thread with room for the engine's deepest recursion. */
bool thread_start(void *(*main)(void *), void *argument);

#endif
