#include "engine/backend/gpu/kernels.h"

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

#define LONGEST_LINE 4096
#define COMPILER_NICENESS 5
#define READY_POLL_US 200

/* A statement goes on after a program has answered: it sends the rows, or runs its next program. */
#define PAUSE_AFTER_QUERY_MS 50

typedef enum KernelState {
    KERNEL_ABSENT,
    KERNEL_CLAIMED, /* one thread is loading or compiling it, or taking its problem */
    KERNEL_READY,
    KERNEL_FAILED,
} KernelState;

/* Why a kernel is compiled. */
typedef enum Demand {
    DEMAND_AWAITED,   /* a query waits for it, so it goes first */
    DEMAND_SOON,      /* a query goes on without it */
    DEMAND_NEXT_TIME, /* a query has just done without it, on the CPU */
    DEMAND_SHARED,    /* any query may need it */
} Demand;

typedef struct CachedKernel {
    CacheEntry entry;
    _Atomic KernelState state;
    Card *card;
    Kernel kernel;
    CUmodule module;
    Problem problem;
    Demand demand;
    double queued_at;
    TAILQ_ENTRY(CachedKernel) link;
    u32 block_threads;
    char source[];
} CachedKernel;

static pthread_mutex_t line_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, CachedKernel) line = TAILQ_HEAD_INITIALIZER(line); /* it holds them */
static _Atomic u32 line_length;
static u32 compilers;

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

static bool claim(CachedKernel *cached, KernelState from)
{
    return atomic_compare_exchange_strong(&cached->state, &from, KERNEL_CLAIMED);
}

/* No query may ever ask for it. One that does tries again. */
static void log_failure(CachedKernel *cached)
{
    if (!claim(cached, KERNEL_FAILED))
        return;
    fprintf(stderr, "strata-engine: could not prepare a kernel: %s\n", cached->problem.text);
    cached->state = KERNEL_ABSENT;
}

/* A compiler that gets NULL must end. */
static CachedKernel *next_in_line(void)
{
    pthread_mutex_lock(&line_lock);
    CachedKernel *cached = TAILQ_FIRST(&line);
    if (cached) {
        TAILQ_REMOVE(&line, cached, link);
        line_length--;
    } else {
        compilers--;
    }
    pthread_mutex_unlock(&line_lock);
    return cached;
}

static void *compile_line(void *unused)
{
    setpriority(PRIO_PROCESS, (id_t)syscall(SYS_gettid), COMPILER_NICENESS);
    for (CachedKernel *cached; (cached = next_in_line()) != NULL; cache_release(cached)) {
        Demand demand = cached->demand;
        double pause_ms = cached->queued_at + PAUSE_AFTER_QUERY_MS - clock_ms();
        if (demand == DEMAND_NEXT_TIME && pause_ms > 0)
            usleep((useconds_t)(1000 * pause_ms));
        load(cached, compiler_compile(cached->card, cached->source, &cached->problem));
        if (demand == DEMAND_SHARED)
            log_failure(cached);
    }
    return NULL;
}

/* False if no compiler runs and none can be started. */
static bool join_line(CachedKernel *cached, Demand demand)
{
    cached->demand = demand;
    cached->queued_at = clock_ms();
    pthread_mutex_lock(&line_lock);
    if (compilers < MAX(workers_available() / 2, 1))
        compilers += thread_start(compile_line, NULL);
    bool is_served = compilers > 0;
    if (is_served) {
        cache_hold(&cached->entry);
        if (demand == DEMAND_AWAITED)
            TAILQ_INSERT_HEAD(&line, cached, link);
        else
            TAILQ_INSERT_TAIL(&line, cached, link);
        line_length++;
    }
    pthread_mutex_unlock(&line_lock);
    return is_served;
}

/* Returns whether it has to be compiled. Only an awaited kernel may join a line that is full. */
static bool start(CachedKernel *cached, Demand demand)
{
    if ((demand != DEMAND_AWAITED && line_length >= LONGEST_LINE) || !claim(cached, KERNEL_ABSENT))
        return false;
    void *code = compiler_recall(cached->card, cached->source);
    if (code) {
        load(cached, code);
        return false;
    }
    if (!join_line(cached, demand)) {
        problem_set(&cached->problem, "no thread could be started for the compiler");
        cached->state = KERNEL_FAILED;
    }
    return true;
}

static void start_on_release(void *cached)
{
    start(cached, DEMAND_NEXT_TIME);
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

void kernel_start(Card *card, Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(card, query, source);
    start(cached, DEMAND_SHARED);
    log_failure(cached);
}

/* The compiler would slow down a query that is on the CPU meanwhile, so it starts when that has ended. */
void kernel_prepare(Card *card, Query *query, const KernelSource *source)
{
    CachedKernel *cached = find_or_add(card, query, source);
    if (query->budget.may_wait_for_compiler)
        query->statistics.kernels_compiled += start(cached, DEMAND_AWAITED);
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
        start(cached, DEMAND_SOON);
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
    double began = clock_ms();
    for (;; usleep(READY_POLL_US)) {
        if (query->budget.may_wait_for_compiler)
            query->statistics.kernels_compiled += start(cached, DEMAND_AWAITED);
        else
            start(cached, DEMAND_SOON);
        if (cached->state == KERNEL_READY)
            break;
        if (claim(cached, KERNEL_FAILED))
            report_failure(query, cached);
        if (!query->budget.may_wait_for_compiler)
            query_end(query, ENDED_UNCOMPILED);
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
    }
    query->statistics.compile_ms += clock_ms() - began;
    return cached->kernel;
}
