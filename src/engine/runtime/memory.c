#include "engine/runtime/memory.h"

#include <stdlib.h>

#include "engine/runtime/temp_file.h"

typedef struct Allocation {
    struct Allocation *next;
    Block block; /* it has no slab if it is a file, or lies in the result buffer */
    i32 last_stage;
    bool counted; /* in the budget's `in_use` */
    bool on_host;
    bool is_file;
} Allocation;

u64 query_room(const Query *query)
{
    u64 share = (u64)((double)query->device->pool->budget * query->device->working_share);
    u64 taken = query->budget.in_use + query->budget.kept_bytes;
    return MAX(share, taken + share / 8) - taken;
}

static void count_use(Query *query, const Allocation *allocation, u64 former_size)
{
    if (allocation->counted)
        query->budget.in_use += allocation->block.size - former_size;
    query->statistics.peak_memory = MAX(query->statistics.peak_memory, query->budget.in_use);
}

/* `pool` is NULL for the result buffer. */
static Allocation *try_to_keep(Query *query, Block block, const Pool *pool, i32 last_stage)
{
    Allocation *allocation = block.address ? malloc(sizeof *allocation) : NULL;
    if (!allocation) {
        if (block.slab)
            pool_free(&block);
        return NULL;
    }
    *allocation = (Allocation){query->budget.allocations, block, last_stage, pool == query->device->pool,
                               !pool || pool == &host_pool};
    query->budget.allocations = allocation;
    count_use(query, allocation, 0);
    return allocation;
}

static Allocation *allocate(Query *query, Pool *pool, u64 size, i32 last_stage)
{
    Allocation *allocation = try_to_keep(query, cache_allocate(pool, size), pool, last_stage);
    if (!allocation)
        query_out_of_memory(query, pool);
    return allocation;
}

void *query_try_to_allocate(Query *query, u64 size, i32 last_stage)
{
    Pool *pool = query->device->pool;
    Allocation *allocation = try_to_keep(query, cache_allocate(pool, size), pool, last_stage);
    return allocation ? allocation->block.address : NULL;
}

static void *allocate_file(Query *query, u64 size, i32 last_stage)
{
    Block block = temp_file_map(query, size);
    Allocation *allocation = try_to_keep(query, block, NULL, last_stage);
    if (!allocation) {
        temp_file_shrink(query, &block, 0);
        query_out_of_memory(query, &host_pool);
    }
    allocation->is_file = true;
    return block.address;
}

/* Where the device is the host, even what is read at random does better in a file than in
 * PostgreSQL's plan. */
void *query_allocate(Query *query, u64 size, i32 last_stage)
{
    if (query->device->overflow_pool)
        return allocate(query, query->device->pool, size, last_stage)->block.address;
    void *memory = query_try_to_allocate(query, size, last_stage);
    return memory ? memory : allocate_file(query, size, last_stage);
}

u64 query_overflow_room(const Query *query)
{
    const Pool *overflow = query->device->overflow_pool;
    return overflow ? overflow->budget / 2 : temp_file_room(query);
}

void *query_allocate_spilled(Query *query, u64 size, i32 last_stage)
{
    if (!query->device->overflow_pool)
        return allocate_file(query, size, last_stage);
    Allocation *allocation = allocate(query, query->device->overflow_pool, size, last_stage);
    query->device->pin(query, &allocation->block);
    query->statistics.bytes_spilled += size;
    return allocation->block.address;
}

void *query_allocate_anywhere(Query *query, u64 size, i32 last_stage)
{
    void *memory = size <= query_room(query) || size > query_overflow_room(query)
                       ? query_try_to_allocate(query, size, last_stage)
                       : NULL;
    return memory ? memory : query_allocate_spilled(query, size, last_stage);
}

void *query_allocate_outbound(Query *query, u64 size, i32 last_stage)
{
    u64 *used = &query->budget.result_buffer_used;
    if (*used + block_size_for(size) > query->device->result_buffer_bytes)
        return query_allocate_anywhere(query, size, last_stage);
    Block block = {query->device->result_buffer(query) + *used, block_size_for(size)};
    *used += block.size;
    if (!try_to_keep(query, block, NULL, last_stage))
        query_out_of_memory(query, &host_pool);
    return block.address;
}

static Allocation *allocation_at(const Query *query, const void *memory)
{
    Allocation *allocation = query->budget.allocations;
    for (; allocation->block.address != memory; allocation = allocation->next)
        assert(allocation->next && "the query has allocated it");
    return allocation;
}

bool query_is_on_host(const Query *query, const void *memory)
{
    return allocation_at(query, memory)->on_host;
}

/* A block with a slab of its own stays whole, so that the slab can be given back or used again. */
void query_shrink(Query *query, void *memory, u64 size)
{
    Allocation *allocation = allocation_at(query, memory);
    u64 former_size = allocation->block.size;
    if (allocation->is_file)
        temp_file_shrink(query, &allocation->block, MAX(size, 1));
    if (!allocation->counted || former_size > pool_common_size(query->device->pool))
        return;
    pool_shrink(&allocation->block, size);
    count_use(query, allocation, former_size);
}

static void free_where(Query *query, const void *memory, i32 stage)
{
    for (Allocation **link = &query->budget.allocations, *allocation; (allocation = *link) != NULL;) {
        if (allocation->block.address != memory && allocation->last_stage > stage) {
            link = &allocation->next;
            continue;
        }
        query->device->finish(query); /* or a late write could land in another query's memory */
        query->budget.in_use -= allocation->counted ? allocation->block.size : 0;
        if (allocation->block.slab)
            pool_free(&allocation->block);
        else if (allocation->is_file)
            temp_file_shrink(query, &allocation->block, 0);
        *link = allocation->next;
        free(allocation);
    }
}

void query_free(Query *query, void *memory)
{
    if (memory)
        free_where(query, memory, NONE);
}

void query_stage_done(Query *query, i32 stage)
{
    free_where(query, NULL, stage);
}
