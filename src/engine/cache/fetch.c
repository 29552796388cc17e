/*
 * While the backend prepares a batch, the engine takes in the last one and checks those before it. Large
 * chunks are read from the table's file. Those that the file does not hold intact are asked for again, as
 * bytes: only the backend can read pages that are still dirty, or tell them from damage.
 */
#include "engine/cache/fetch.h"

#include <stdlib.h>

#include "engine/cache/chunk_file.h"
#include "engine/runtime/ask.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

#define MAX_REQUESTS_AT_ONCE 1024
#define MAX_COPIERS 4
#define UNCHECKED_BYTES_PER_THREAD (1 << 20)
#define TOUCHED_BYTES_PER_THREAD (2ULL << 20) /* a huge page */

_Atomic u64 chunk_hits, chunk_misses;

typedef struct Arrival {
    Id128 key;
    const ViewSegment *segment;
    CacheEntry **held;
    const void *bytes; /* in the backend's reply: the chunk or its place */
    u64 size;
    bool is_placed;
    bool is_missed; /* the file did not hold it */
    const char *problem;
} Arrival;

/* The missing chunks. They are received, then checked, in order. */
typedef struct Fetch {
    Query *query;
    i32 source;
    ChunkRequest *requests;
    Arrival *arrivals;
    u64 count;
    u64 received;
    u64 checked;
    u64 received_bytes;
    u64 checked_bytes;
    u64 touched_bytes;
} Fetch;

static bool take_in(void *arrivals, u32 thread, u64 task)
{
    Arrival *arrival = (Arrival *)arrivals + task;
    if (*arrival->held && arrival->is_placed)
        arrival->is_missed = !chunk_file_read(arrival->bytes, (*arrival->held)->block.address);
    else if (*arrival->held)
        memcpy((*arrival->held)->block.address, arrival->bytes, arrival->size);
    return true;
}

/* Room is taken in order, since neighbouring chunks go to the GPU in one copy. */
static void keep_batch(const Fetch *fetch, Arrival *first)
{
    Arrival *end = fetch->arrivals + fetch->received;
    u32 threads = MIN(fetch->query->budget.threads / 2, MAX_COPIERS);
    for (const Arrival *arrival = first; arrival < end; arrival++) {
        *arrival->held = cache_create(arrival->key, &host_pool, arrival->size);
        threads = arrival->is_placed ? fetch->query->budget.threads : threads;
    }
    workers_run(&(Work){end - first, threads, take_in, first});
}

static bool check_mask(void *arrivals, u32 thread, u64 task)
{
    Arrival *arrival = (Arrival *)arrivals + task;
    if (arrival->size != mask_bytes(arrival->segment->listing.rows))
        arrival->problem = "a mask has the wrong size";
    return true;
}

static bool check_and_open_chunk(void *arrivals, u32 thread, u64 task)
{
    Arrival *arrival = (Arrival *)arrivals + task;
    CacheEntry *copy = *arrival->held;
    if (!copy || arrival->is_missed)
        return true;
    Chunk *stored = copy->block.address;
    const char *problem = chunk_verify(stored, arrival->size);
    arrival->is_missed = problem && arrival->is_placed;
    if (arrival->is_missed)
        return true;
    arrival->problem = problem;
    if (!arrival->problem && chunk_summary(stored)->rows != arrival->segment->listing.rows)
        arrival->problem = "a chunk has the wrong number of rows";
    Chunk *opened = arrival->problem ? NULL : chunk_open(stored, &arrival->problem);
    if (opened == stored)
        return true;
    cache_release(copy);
    *arrival->held = opened ? entry_with_bytes(arrival->key, opened, chunk_size(opened)) : NULL;
    free(opened);
    return true;
}

/* Returns the first that is damaged or did not fit, if any. */
static const Arrival *check_received(Fetch *fetch)
{
    Arrival *first = fetch->arrivals + fetch->checked, *end = fetch->arrivals + fetch->received;
    workers_run(&(Work){end - first, fetch->query->budget.threads,
                        fetch->requests->column == COLUMN_MASK ? check_mask : check_and_open_chunk, first});
    fetch->checked = fetch->received;
    fetch->checked_bytes = fetch->received_bytes;
    while (first < end && *first->held && !first->problem)
        first++;
    return first < end ? first : NULL;
}

static _Noreturn void refuse(const Fetch *fetch, const Arrival *arrival)
{
    Query *query = fetch->query;
    if (!arrival->problem)
        query_out_of_memory(query, &host_pool);
    query->declined.source = fetch->source;
    query->declined.part = arrival->segment->part;
    query_decline(query, DECLINE_CORRUPT, "%s", arrival->problem);
}

static void touch_pages(void *memory, u64 first, u64 end)
{
    for (u64 at = first; at < end; at += 4096)
        ((char *)memory)[at] = 0;
}

/* The system takes longer to supply fresh memory than the backend to fill it, so all threads ask for it. */
static void touch_ahead(Fetch *fetch)
{
    if (fetch->touched_bytes >= fetch->received_bytes)
        return;
    u64 expected = fetch->received_bytes * fetch->count / fetch->received - fetch->touched_bytes;
    u64 tasks = MIN(MIN(expected, pool_common_size(&host_pool) / 4) / TOUCHED_BYTES_PER_THREAD,
                    fetch->query->budget.threads);
    if (tasks < 2)
        return;
    Block block = pool_allocate(&host_pool, tasks * TOUCHED_BYTES_PER_THREAD);
    if (block.address)
        workers_run_slices((u32)tasks, block.size, TOUCHED_BYTES_PER_THREAD, touch_pages, block.address);
    pool_free(&block);
    fetch->touched_bytes += tasks * TOUCHED_BYTES_PER_THREAD;
}

/* Returns whether any were left to ask for. */
static bool ask_for_next(const Fetch *fetch)
{
    u64 count = MIN(fetch->count - fetch->received, MAX_REQUESTS_AT_ONCE);
    if (count)
        ask_for_chunks(fetch->query, fetch->source, fetch->requests + fetch->received, count);
    return count;
}

static void receive_one(Fetch *fetch, Reader *body)
{
    bool takes_place = fetch->requests[fetch->received].takes_place;
    Arrival *arrival = &fetch->arrivals[fetch->received++];
    arrival->size = reader_u64(body);
    arrival->is_placed = arrival->size == 0;
    arrival->bytes = reader_take(body, arrival->is_placed ? sizeof(ChunkPlace) : arrival->size, 1);
    if (body->failed)
        query_malformed(fetch->query, "a short chunk");
    if (arrival->is_placed) {
        const ChunkPlace *place = arrival->bytes;
        if (!takes_place || !chunk_place_is_valid(place))
            query_malformed(fetch->query, "an invalid place");
        arrival->size = place->size;
    }
    fetch->received_bytes += arrival->size;
}

static void await_batch(Fetch *fetch)
{
    Reader body = await_chunks(fetch->query);
    do
        receive_one(fetch, &body);
    while (body.size && fetch->received < fetch->count);
}

/* Checking sooner would leave threads idle, and later would keep the backend waiting. */
static bool check_is_due(const Fetch *fetch)
{
    u64 threads = fetch->query->budget.threads;
    return fetch->received - fetch->checked >= threads ||
           fetch->received_bytes - fetch->checked_bytes >=
               MIN(threads * UNCHECKED_BYTES_PER_THREAD, host_pool.budget / 64);
}

static void receive_all(Fetch *fetch)
{
    for (bool asked = ask_for_next(fetch); asked;) {
        Arrival *first = fetch->arrivals + fetch->received;
        await_batch(fetch);
        asked = ask_for_next(fetch);
        touch_ahead(fetch);
        keep_batch(fetch, first);
        if (asked && !check_is_due(fetch))
            continue;
        const Arrival *failed = check_received(fetch);
        if (failed && asked)
            await_chunks(fetch->query);
        if (failed)
            refuse(fetch, failed);
    }
}

static void receive_missed(const Fetch *first_try)
{
    Fetch fetch = {first_try->query, first_try->source, first_try->requests, first_try->arrivals};
    for (u64 i = 0; i < first_try->count; i++) {
        Arrival arrival = first_try->arrivals[i];
        if (!arrival.is_missed)
            continue;
        cache_release(*arrival.held);
        *arrival.held = NULL;
        fetch.requests[fetch.count] = first_try->requests[i];
        fetch.requests[fetch.count].takes_place = false;
        fetch.arrivals[fetch.count++] = (Arrival){arrival.key, arrival.segment, arrival.held};
    }
    receive_all(&fetch);
}

Id128 chunk_key(const Query *query, i32 source, i32 column, const ViewSegment *segment)
{
    if (column == COLUMN_MASK)
        return cache_key(CACHE_MASK, segment->listing.mask, segment->listing.rows);
    u64 width = query->program->sources[source].types.count;
    const u64 *column_keys = query->request->tables[source].column_keys;
    return cache_key(CACHE_CHUNK, segment->listing.id, column_keys[segment->part * width + column]);
}

void chunks_fetch(Query *query, i32 source, i32 column, const ViewSegment *segments, u64 count,
                  CacheEntry **held)
{
    double start = clock_ms();
    Fetch fetch = {query, source, NEW(query, ChunkRequest, count), NEW(query, Arrival, count)};
    for (u64 i = 0; i < count; i++) {
        if (column == COLUMN_MASK && id_is_none(segments[i].listing.mask))
            continue;
        Id128 key = chunk_key(query, source, column, &segments[i]);
        held[i] = cache_find(key);
        if (held[i]) {
            chunk_hits++;
            continue;
        }
        fetch.requests[fetch.count] =
            (ChunkRequest){segments[i].part, segments[i].index, column, column != COLUMN_MASK};
        fetch.arrivals[fetch.count++] = (Arrival){key, &segments[i], &held[i]};
    }
    receive_all(&fetch);
    receive_missed(&fetch);
    chunk_misses += fetch.count;
    query->statistics.chunks_loaded += fetch.count;
    query->statistics.load_ms += clock_ms() - start;
}
