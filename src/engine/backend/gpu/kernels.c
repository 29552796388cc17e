#include "engine/backend/gpu/kernels.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"
#include "engine/backend/gpu/compiler.h"
#include "engine/backend/gpu/device.h"

#define MAX_WAITING_COMPILES 256
#define COMPILER_NICENESS 5
#define READY_POLL_US 200

/* A statement goes on after a program has answered: it sends the rows, or runs its next program. */
#define PAUSE_AFTER_QUERY_US 50000

typedef enum KernelState {
    KERNEL_ABSENT,
    KERNEL_CLAIMED, /* one thread is loading or compiling it, or taking its problem */
    KERNEL_READY,
    KERNEL_FAILED,
} KernelState;

typedef struct CachedKernel {
    CacheEntry entry;
    _Atomic KernelState state;
    Kernel kernel;
    CUmodule module;
    Problem problem;
    u32 block_threads;
    char source[];
} CachedKernel;

static _Atomic u32 waiting_compiles;
static sem_t compiler_seats;

static void unload(CacheEntry *entry)
{
    CachedKernel *cached = (CachedKernel *)entry;
    Problem ignored;
    if (cached->module && device_enter(&ignored))
        api.cuModuleUnload(cached->module);
    cached->module = NULL;
}

static void load(CachedKernel *cached, void *code)
{
    Problem *problem = &cached->problem;
    Kernel *kernel = &cached->kernel;
    bool loaded = code && device_enter(problem) && DRIVER(problem, cuModuleLoadData, &cached->module, code) &&
                  DRIVER(problem, cuModuleGetFunction, &kernel->function, cached->module, "run_pass") &&
                  DRIVER(problem, cuOccupancyMaxActiveBlocksPerMultiprocessor,
                         &kernel->blocks_per_multiprocessor, kernel->function, (int)cached->block_threads, 0);
    free(code);
    if (!loaded)
        unload(&cached->entry);
    cached->state = loaded ? KERNEL_READY : KERNEL_FAILED;
}

static void count_compiler_seats(void)
{
    sem_init(&compiler_seats, 0, MAX(workers_available() / 2, 1));
}

static void *compile_in_background(void *held)
{
    static pthread_once_t counted = PTHREAD_ONCE_INIT;
    CachedKernel *cached = held;
    pthread_once(&counted, count_compiler_seats);
    setpriority(PRIO_PROCESS, gettid(), COMPILER_NICENESS);
    while (sem_wait(&compiler_seats) != 0)
        ;
    void *code = compiler_compile(cached->source, &cached->problem);
    sem_post(&compiler_seats);
    waiting_compiles--;
    load(cached, code);
    cache_release(cached);
    return NULL;
}

static void *compile_after_pause(void *held)
{
    usleep(PAUSE_AFTER_QUERY_US);
    return compile_in_background(held);
}

static bool claim(CachedKernel *cached, KernelState from)
{
    return atomic_compare_exchange_strong(&cached->state, &from, KERNEL_CLAIMED);
}

/* Returns whether it has to be compiled. */
static bool start_loading(CachedKernel *cached, void *(*compile)(void *))
{
    void *code = compiler_recall(cached->source);
    if (code) {
        load(cached, code);
        return false;
    }
    waiting_compiles++;
    cache_hold(&cached->entry);
    if (!thread_start(compile, cached)) {
        waiting_compiles--;
        cache_release(cached);
        problem_set(&cached->problem, "no thread could be started for the compiler");
        cached->state = KERNEL_FAILED;
    }
    return true;
}

static bool start_unless_busy(CachedKernel *cached, void *(*compile)(void *))
{
    return waiting_compiles < MAX_WAITING_COMPILES && claim(cached, KERNEL_ABSENT) &&
           start_loading(cached, compile);
}

static void start_on_release(void *cached)
{
    start_unless_busy(cached, compile_after_pause);
}

static CachedKernel *find_or_add(Query *query, const KernelSource *source)
{
    Id128 key = cache_key(CACHE_KERNEL, cache_key_of_bytes(source->text, source->length), 0);
    CachedKernel *cached = query_find_entry(query, key);
    if (cached)
        return cached;
    cached = query_new_entry(query, key, &host_pool, sizeof *cached + source->length + 1, 0);
    cached->entry.destroy = unload;
    cached->entry.kind = CACHE_KERNEL;
    cached->block_threads = source->block_threads;
    memcpy(cached->source, source->text, source->length);
    cache_publish(&cached->entry);
    return cached;
}

/* The compiler would slow down a query that is on the CPU meanwhile, so it starts when that has ended. */
void kernel_prepare(Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(query, source);
    if (query->may_wait_for_compiler)
        query->report.kernels_compiled += start_unless_busy(cached, compile_in_background);
    else if (cached->state == KERNEL_ABSENT)
        query_own(query, start_on_release, cached);
}

/* A failure is told to one query, and the next tries again. */
static void report_failure(Query *query, CachedKernel *cached)
{
    Problem problem = cached->problem;
    cached->state = KERNEL_ABSENT;
    query_decline(query, DECLINE_FAULT, "%s", problem.text);
}

Kernel kernel_get(Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(query, source);
    if (cached->state == KERNEL_READY)
        return cached->kernel;
    double start = clock_ms();
    for (;; usleep(READY_POLL_US)) {
        if (!query->may_wait_for_compiler)
            start_unless_busy(cached, compile_in_background);
        else if (claim(cached, KERNEL_ABSENT))
            query->report.kernels_compiled += start_loading(cached, compile_in_background);
        if (cached->state == KERNEL_READY)
            break;
        if (claim(cached, KERNEL_FAILED))
            report_failure(query, cached);
        if (!query->may_wait_for_compiler)
            query_end(query, ENDED_UNCOMPILED);
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
    }
    query->report.compile_ms += clock_ms() - start;
    return cached->kernel;
}
