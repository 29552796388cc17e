#include "engine/schedule/admission.h"

#include <stdatomic.h>
#include <time.h>

#include "engine/runtime/clock.h"

/* A query that needs no more than this share of the budget does not queue. */
#define SHORT_SHARE 64

#define GUESSED_BYTES_PER_VALUE 8

/* What a program needed when it last ran. */
typedef struct PastRun {
    CacheEntry entry;
    _Atomic u64 peak_memory;
    _Atomic bool finished;
} PastRun;

typedef struct Promise {
    const Query *query;
    Pool *pool;
    PastRun *past;
    u64 bytes;
    bool is_waiting;
    TAILQ_ENTRY(Promise) link;
} Promise;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t line_moved = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, Promise) promises = TAILQ_HEAD_INITIALIZER(promises); /* in the order of arrival */
static double last_large_left_at;

static PastRun *past_run_of(Query *query)
{
    Id128 key = cache_key(CACHE_PAST_RUN, cache_key_of_program(query->program),
                          query->device->pool->budget << 8 | query->device->id);
    PastRun *past = query_find_entry(query, key);
    if (!past) {
        past = query_new_entry(query, key, &host_pool, sizeof *past, 0);
        cache_publish(&past->entry);
    }
    return past;
}

/* Without it, a crowd of new queries would all get in on their first small jobs. */
static u64 guess_from_estimates(const Program *program, const Pool *pool)
{
    double values = 0;
    for (const Stage *stage = program->stages; stage < program->stages + program->stage_count; stage++)
        values += stage->estimated_rows * stage_column_count(program, stage);
    return (u64)MIN(MAX(values, 0) * GUESSED_BYTES_PER_VALUE, (double)pool->budget / 4);
}

static bool is_large(const Promise *promise)
{
    return promise->bytes > promise->pool->budget / SHORT_SHARE;
}

static void withdraw(void *held)
{
    Promise *promise = held;
    Pool *pool = promise->pool;
    pthread_mutex_lock(&lock);
    u64 recent = pool->recent_work, peak = promise->query->statistics.peak_memory;
    pool->recent_work = MAX(recent - recent / 128, pool->promised - promise->bytes + peak);
    pool->promised -= promise->bytes;
    if (is_large(promise))
        last_large_left_at = clock_ms();
    TAILQ_REMOVE(&promises, promise, link);
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&line_moved);
}

static bool is_working(const Promise *promise, double now)
{
    return !promise->is_waiting && !request_is_stalled(promise->query->request, now);
}

/* The first in line goes on once it fits, or once nobody is left who would make room. */
static bool may_grow(const Promise *promise, u64 bytes)
{
    const Pool *pool = promise->pool;
    if (bytes <= pool->budget / SHORT_SHARE || promise->query->request->header.is_nested)
        return true;
    bool is_ahead = true, room_will_come = false;
    double now = clock_ms();
    const Promise *other;
    TAILQ_FOREACH (other, &promises, link) {
        is_ahead &= other != promise;
        if (other == promise || other->pool != pool)
            continue;
        if (is_ahead && other->is_waiting)
            return false;
        room_will_come |= is_large(other) && is_working(other, now);
    }
    return !room_will_come || pool->promised + bytes - promise->bytes <= pool->budget / 2;
}

static void await_line(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += CANCEL_CHECK_MS * 4000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&line_moved, &lock, &until);
}

static void grow(Query *query, Promise *promise, u64 bytes)
{
    double start = clock_ms();
    bool is_cancelled = false;
    pthread_mutex_lock(&lock);
    while (!is_cancelled && !may_grow(promise, bytes)) {
        promise->is_waiting = true;
        await_line();
        is_cancelled = query_cancelled(query);
    }
    bool has_waited = promise->is_waiting;
    promise->is_waiting = false;
    promise->pool->promised += bytes - promise->bytes;
    promise->bytes = bytes;
    pthread_mutex_unlock(&lock);
    if (has_waited) {
        query->statistics.queued_ms += clock_ms() - start;
        pthread_cond_broadcast(&line_moved);
    }
    if (is_cancelled)
        query_end(query, ENDED_DISCONNECTED);
}

void admission_enter(Query *query, u64 bytes)
{
    Promise *promise = query->budget.promise;
    Pool *pool = query->device->pool;
    bytes += query->budget.in_use;
    if (!promise) {
        promise = query->budget.promise = NEW(query, Promise, 1);
        *promise = (Promise){query, pool, past_run_of(query)};
        pthread_mutex_lock(&lock);
        TAILQ_INSERT_TAIL(&promises, promise, link);
        pthread_mutex_unlock(&lock);
        query_own(query, withdraw, promise);
        bytes = MAX(bytes, promise->past->finished ? promise->past->peak_memory
                                                   : guess_from_estimates(query->program, pool));
        query->statistics.estimated_memory = bytes;
    }
    if (pool == promise->pool && bytes > promise->bytes) /* a small job on the host is not counted */
        grow(query, promise, bytes);
}

void admission_leave(Query *query)
{
    Promise *promise = query->budget.promise;
    promise->past->peak_memory = query->statistics.peak_memory;
    promise->past->finished = true;
    query_drop(query, promise);
    query->budget.promise = NULL;
}

bool admission_is_first_run(const Query *query)
{
    return !query->budget.promise->past->finished;
}

bool admission_was_crowded(const Query *query, double since)
{
    pthread_mutex_lock(&lock);
    bool was_crowded = last_large_left_at >= since;
    const Promise *other;
    TAILQ_FOREACH (other, &promises, link)
        was_crowded |= other->query != query && is_large(other);
    pthread_mutex_unlock(&lock);
    return was_crowded;
}
