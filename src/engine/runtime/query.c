#include "engine/runtime/query.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/memory.h"
#include "engine/runtime/temp_file.h"
#include "engine/runtime/workers.h"

#define ARENA_BYTES (64 << 10)
#define ARENA_ALIGNMENT 16
#define MIN_POOLED_BYTES (1 << 20)

typedef struct Possession {
    struct Possession *next;
    struct Possession *next_in_bucket; /* if it is a cache entry */
    void (*release)(void *);
    void *thing;
    u64 number;
} Possession;

void query_end(Query *query, Ending ending)
{
    longjmp(query->exit, ending);
}

void query_decline(Query *query, DeclineReason reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(query->declined.detail, sizeof query->declined.detail, format, arguments);
    va_end(arguments);
    query->declined.reason = reason;
    query_end(query, ENDED_DECLINED);
}

void query_out_of_memory(Query *query, const Pool *pool)
{
    query_decline(query, DECLINE_MEMORY, "the query does not fit in %s (%llu MB)",
                  pool == &host_pool ? "strata.host_memory" : "strata.gpu_memory", (u64)pool->budget >> 20);
}

bool query_abandoned(const Query *query, double *next_check)
{
    double now = clock_ms();
    if (now < *next_check)
        return false;
    struct pollfd socket = {.fd = query->request->channel->socket, .events = POLLRDHUP};
    if (poll(&socket, 1, 0) > 0)
        return true;
    *next_check = now + CANCEL_CHECK_MS;
    return false;
}

bool query_cancelled(Query *query)
{
    return query_abandoned(query, &query->request->next_cancel_check);
}

static Possession **bucket_of(Query *query, Id128 key)
{
    return &query->holdings.held_entries[key.low % HELD_ENTRY_BUCKETS];
}

void query_own(Query *query, void (*release)(void *), void *thing)
{
    Possession *possession = malloc(sizeof *possession);
    if (!possession) {
        release(thing);
        query_out_of_memory(query, &host_pool);
    }
    *possession =
        (Possession){query->holdings.possessions, NULL, release, thing, query->holdings.possessions_taken++};
    query->holdings.possessions = possession;
    if (release == cache_release) {
        Possession **bucket = bucket_of(query, ((CacheEntry *)thing)->key);
        possession->next_in_bucket = *bucket;
        *bucket = possession;
    }
}

static void give_up(Query *query, Possession **link)
{
    Possession *possession = *link;
    *link = possession->next;
    if (possession->release == cache_release) {
        link = bucket_of(query, ((CacheEntry *)possession->thing)->key);
        while (*link != possession)
            link = &(*link)->next_in_bucket;
        *link = possession->next_in_bucket;
    }
    possession->release(possession->thing);
    free(possession);
}

void query_drop(Query *query, const void *thing)
{
    Possession **link = &query->holdings.possessions;
    for (; thing && (*link)->thing != thing; link = &(*link)->next)
        assert((*link)->next && "the query owns it");
    if (thing)
        give_up(query, link);
}

QueryMark query_mark(const Query *query)
{
    return (QueryMark){query->holdings.possessions_taken, query->holdings.arena, query->holdings.arena_left};
}

void query_rewind(Query *query, QueryMark mark)
{
    u64 left_in_marked = query->holdings.arena == mark.arena ? query->holdings.arena_left : 0;
    while (query->holdings.possessions && query->holdings.possessions->number >= mark.possessions)
        give_up(query, &query->holdings.possessions);
    if (mark.arena)
        memset(mark.arena + left_in_marked, 0, mark.arena_left - left_in_marked);
    query->holdings.arena = mark.arena;
    query->holdings.arena_left = mark.arena_left;
}

void query_release(Query *query)
{
    query_stage_done(query, WHOLE_QUERY);
    assert(query->budget.in_use == 0 && !query->budget.allocations);
    query_rewind(query, (QueryMark){0});
}

typedef struct LargeBlock {
    Query *query;
    Block block;
} LargeBlock;

static void free_large(void *owned)
{
    LargeBlock *large = owned;
    if (large->block.slab)
        pool_free(&large->block);
    else
        temp_file_shrink(large->query, &large->block, 0);
}

/* The pool keeps its pages from query to query, where malloc would ask the system for them each time. */
static void *own_large(Query *query, u64 size)
{
    LargeBlock *large = NEW(query, LargeBlock, 1);
    large->query = query;
    query_own(query, free_large, large);
    if (size <= host_pool.budget / 4 || size > temp_file_room(query))
        large->block = cache_allocate(&host_pool, size);
    if (large->block.address)
        workers_clear(query->budget.threads, large->block.address, size);
    else
        large->block = temp_file_map(query, size);
    return large->block.address;
}

static void *own_zeroed(Query *query, u64 size)
{
    void *memory = calloc(1, size);
    if (!memory)
        query_out_of_memory(query, &host_pool);
    query_own(query, free, memory);
    return memory;
}

void *query_new(Query *query, u64 count, u64 item_size)
{
    u128 wanted = ((u128)count * item_size + ARENA_ALIGNMENT) & -(u128)ARENA_ALIGNMENT;
    u64 size = (u64)MIN(wanted, (u128)I64_MAX);
    if (size > ARENA_BYTES / 4)
        return (size >= MIN_POOLED_BYTES ? own_large : own_zeroed)(query, size);
    if (size > query->holdings.arena_left) {
        query->holdings.arena = own_zeroed(query, ARENA_BYTES);
        query->holdings.arena_left = ARENA_BYTES;
    }
    query->holdings.arena_left -= size;
    return query->holdings.arena + query->holdings.arena_left;
}

void *query_grow(Query *query, void *items, u64 count, u64 item_size)
{
    if (count && (count < 8 || count & (count - 1)))
        return items;
    void *larger = query_new(query, MAX(2 * count, 8), item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

static void free_rows(void *builder)
{
    rows_builder_free(builder);
}

RowsBuilder *query_new_rows(Query *query, u64 width)
{
    RowsBuilder *builder = NEW(query, RowsBuilder, 1);
    builder->width = width;
    query_own(query, free_rows, builder);
    return builder;
}

Rows query_built_rows(Query *query, const RowsBuilder *builder)
{
    if (rows_builder_failed(builder))
        query_out_of_memory(query, &host_pool);
    return rows_built(builder);
}

void *query_held_entry(Query *query, Id128 key)
{
    for (const Possession *held = *bucket_of(query, key); held; held = held->next_in_bucket)
        if (id_equal(((CacheEntry *)held->thing)->key, key))
            return held->thing;
    return NULL;
}

void *query_find_entry(Query *query, Id128 key)
{
    CacheEntry *entry = cache_find(key);
    if (entry)
        query_own(query, cache_release, entry);
    return entry;
}

void *query_new_entry(Query *query, Id128 key, Pool *pool, u64 struct_size, u64 part_count)
{
    CacheEntry *entry = calloc(1, struct_size);
    CacheEntry **parts = part_count ? calloc(part_count, sizeof(CacheEntry *)) : NULL;
    if (!entry || (part_count && !parts)) {
        free(entry);
        free(parts);
        query_out_of_memory(query, &host_pool);
    }
    *entry = (CacheEntry){.key = key, .pool = pool, .parts = parts, .part_count = part_count, .holders = 1};
    query_own(query, cache_release, entry);
    return entry;
}

void *query_fill_entry(Query *query, CacheEntry *entry, u64 size)
{
    entry->block = cache_allocate(entry->pool, size);
    if (!entry->block.address)
        query_out_of_memory(query, entry->pool);
    return entry->block.address;
}

void query_publish_placed(Query *query, CacheEntry *entry)
{
    query->device->finish(query);
    cache_publish(entry);
}
