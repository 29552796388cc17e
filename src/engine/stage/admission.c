#include "engine/stage/admission.h"

#include <stdatomic.h>
#include <unistd.h>

#include "engine/runtime/clock.h"
#include "engine/stage/stage.h"

/* A running query may itself be waiting for its backend, so no wait is without end. */
#define PATIENCE_MS 1000
#define PATIENCE_WITH_A_CHOICE_MS 50
#define POLL_US 200

typedef struct Estimate {
    CacheEntry entry;
    u64 bytes;
} Estimate;

typedef struct Promise {
    const Query *query;
    Pool *pool;
    u64 bytes;
} Promise;

static Id128 estimate_key(Query *query)
{
    const Program *program = query->program;
    Id128 key = cache_key(CACHE_ESTIMATE, cache_key_of_program(program),
                          query->machine->pool->budget << 2 | query->machine->processor);
    for (i32 i = 0; i < program->source_count; i++)
        if (program->sources[i].kind == SOURCE_TABLE)
            key = cache_key(CACHE_ESTIMATE, key, table_view_open(query, i)->entry.key.low);
    return key;
}

/* Guessed row counts may lead it into a refusal that the real run would not meet. */
static void rehearse_as_far_as_possible(Query *query)
{
    jmp_buf exit;
    memcpy(exit, query->exit, sizeof exit);
    int ending = setjmp(query->exit);
    if (!ending)
        program_rehearse(query);
    memcpy(query->exit, exit, sizeof exit);
    if (ending && (ending != ENDED_DECLINED || query->declined.reason > DECLINE_MEMORY))
        query_end(query, (Ending)ending);
    query->declined = (Declined){0};
}

static u64 rehearse(Query *query)
{
    QueryMark mark = query_mark(query);
    void (*observe_pass)(Query *, const Pass *) = query->observe_pass;
    query->observe_pass = query->observe_rehearsal;
    query->rehearsing = true;
    rehearse_as_far_as_possible(query);
    query->machine->finish(query); /* what it imported may still be on its way to the device */
    query_stage_done(query, WHOLE_QUERY);
    query_rewind(query, mark);
    query->rehearsing = false;
    query->observe_pass = observe_pass;
    query->stage = 0;
    query->column_bytes = 0;

    QueryReport rehearsed = query->report;
    query->report = (QueryReport){.kernels_compiled = rehearsed.kernels_compiled,
                                  .load_ms = rehearsed.load_ms,
                                  .copy_ms = rehearsed.copy_ms,
                                  .chunks_loaded = rehearsed.chunks_loaded,
                                  .bytes_copied = rehearsed.bytes_copied};
    return rehearsed.peak_memory;
}

static u64 estimate_memory(Query *query)
{
    Id128 key = estimate_key(query);
    Estimate *estimate = query_find_entry(query, key);
    if (!estimate) {
        estimate = query_new_entry(query, key, &host_pool, sizeof *estimate, 0);
        estimate->bytes = rehearse(query);
        cache_publish(&estimate->entry);
    }
    return estimate->bytes;
}

static bool try_to_reserve(Pool *pool, u64 bytes)
{
    u64 promised = pool->promised;
    do
        if (promised && promised + bytes > pool->budget / 4 * 3)
            return false;
    while (!atomic_compare_exchange_weak(&pool->promised, &promised, promised + bytes));
    return true;
}

static void withdraw(void *held)
{
    const Promise *promise = held;
    Pool *pool = promise->pool;
    u64 recent = pool->recent_work;
    pool->recent_work =
        MAX(recent - recent / 128, pool->promised - promise->bytes + promise->query->report.peak_memory);
    pool->promised -= promise->bytes;
}

void admission_enter(Query *query)
{
    Pool *pool = query->machine->pool;
    u64 bytes = query->report.estimated_memory = estimate_memory(query);
    Promise *promise = NEW(query, Promise, 1);
    *promise = (Promise){query, pool, bytes};
    bool has_choice = !query->machine->is_host && query->request->header.processor == PROCESSOR_ANY;
    double deadline = clock_ms() + (has_choice ? PATIENCE_WITH_A_CHOICE_MS : PATIENCE_MS);
    for (; !try_to_reserve(pool, bytes); usleep(POLL_US)) {
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
        if (clock_ms() < deadline)
            continue;
        if (has_choice)
            query_decline(query, DECLINE_MEMORY, "other queries have the GPU's memory");
        pool->promised += bytes;
        break;
    }
    query_own(query, withdraw, promise);
}
