#include "engine/backend/gpu/kernels.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine/backend/gpu/card.h"
#include "engine/backend/gpu/compiler.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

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
    Card *card;
    Kernel kernel;
    CUmodule module;
    Problem problem;
    u32 block_threads;
    char source[];
} CachedKernel;

static _Atomic u32 waiting_compiles;
static sem_t free_compilers;

static void unload(CacheEntry *entry)
{
    CachedKernel *cached = (CachedKernel *)entry;
    Problem ignored;
    if (cached->module && card_enter(cached->card, &ignored))
        api.cuModuleUnload(cached->module);
    cached->module = NULL;
}

static void load(CachedKernel *cached, void *code)
{
    Problem *problem = &cached->problem;
    Kernel *kernel = &cached->kernel;
    bool loaded = code && card_enter(cached->card, problem) &&
                  DRIVER(problem, cuModuleLoadData, &cached->module, code) &&
                  DRIVER(problem, cuModuleGetFunction, &kernel->function, cached->module, "run_pass") &&
                  DRIVER(problem, cuOccupancyMaxActiveBlocksPerMultiprocessor,
                         &kernel->blocks_per_multiprocessor, kernel->function, (int)cached->block_threads, 0);
    free(code);
    if (!loaded)
        unload(&cached->entry);
    cached->state = loaded ? KERNEL_READY : KERNEL_FAILED;
}

static void count_compilers(void)
{
    sem_init(&free_compilers, 0, MAX(workers_available() / 2, 1));
}

static void *compile_in_background(void *held)
{
    static pthread_once_t counted = PTHREAD_ONCE_INIT;
    CachedKernel *cached = held;
    pthread_once(&counted, count_compilers);
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), COMPILER_NICENESS);
    while (sem_wait(&free_compilers) != 0)
        ;
    void *code = compiler_compile(cached->card, cached->source, &cached->problem);
    sem_post(&free_compilers);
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
    void *code = compiler_recall(cached->card, cached->source);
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

static CachedKernel *find_or_add(Card *card, Query *query, const KernelSource *source)
{
    Id128 key = cache_key(CACHE_KERNEL, source->shape, card->device.id);
    CachedKernel *cached = query_find_entry(query, key);
    if (cached)
        return cached;
    const char *text = kernel_text(source);
    cached = query_new_entry(query, key, &host_pool, sizeof *cached + strlen(text) + 1, 0);
    cached->card = card;
    cached->entry.destroy = unload;
    cached->entry.kind = CACHE_KERNEL;
    cached->block_threads = source->block_threads;
    memcpy(cached->source, text, strlen(text));
    cache_publish(&cached->entry);
    return cached;
}

/* No query may ever ask for it. One that does tries again. */
static void log_failure(CachedKernel *cached)
{
    if (!claim(cached, KERNEL_FAILED))
        return;
    fprintf(stderr, "strata-engine: could not prepare a kernel: %s\n", cached->problem.text);
    cached->state = KERNEL_ABSENT;
}

static void *compile_unasked(void *held)
{
    CachedKernel *cached = held;
    cache_hold(&cached->entry);
    compile_in_background(cached);
    log_failure(cached);
    cache_release(cached);
    return NULL;
}

void kernel_start(Card *card, Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(card, query, source);
    start_unless_busy(cached, compile_unasked);
    log_failure(cached);
}

/* The compiler would slow down a query that is on the CPU meanwhile, so it starts when that has ended. */
void kernel_prepare(Card *card, Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(card, query, source);
    if (query->budget.may_wait_for_compiler)
        query->statistics.kernels_compiled += start_unless_busy(cached, compile_in_background);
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

bool kernel_try(Query *query, const KernelSource *source, Kernel *kernel)
{
    CachedKernel *cached = find_or_add(query_card(query), query, source);
    if (cached->state == KERNEL_ABSENT)
        start_unless_busy(cached, compile_in_background);
    if (claim(cached, KERNEL_FAILED))
        report_failure(query, cached);
    if (cached->state != KERNEL_READY)
        return false;
    *kernel = cached->kernel;
    return true;
}

Kernel kernel_get(Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(query_card(query), query, source);
    if (cached->state == KERNEL_READY)
        return cached->kernel;
    double start = clock_ms();
    for (;; usleep(READY_POLL_US)) {
        if (!query->budget.may_wait_for_compiler)
            start_unless_busy(cached, compile_in_background);
        else if (claim(cached, KERNEL_ABSENT))
            query->statistics.kernels_compiled += start_loading(cached, compile_in_background);
        if (cached->state == KERNEL_READY)
            break;
        if (claim(cached, KERNEL_FAILED))
            report_failure(query, cached);
        if (!query->budget.may_wait_for_compiler)
            query_end(query, ENDED_UNCOMPILED);
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
    }
    query->statistics.compile_ms += clock_ms() - start;
    return cached->kernel;
}
