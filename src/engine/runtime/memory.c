#include "engine/runtime/memory.h"

#include <stdlib.h>

/* A rehearsal's allocations have addresses, so that passes get their usual shapes, but no memory. */
#define FIRST_PRETENDED_ADDRESS (1ULL << 50)

typedef struct Allocation {
    struct Allocation *next;
    Block block;
    i32 last_stage;
    bool spilled;
} Allocation;

u64 query_room(const Query *query)
{
    u64 share = query->machine->pool->budget / 4 * (query->machine->is_host ? 3 : 2);
    u64 taken = query->memory_in_use + query->kept_bytes;
    return MAX(share, taken + share / 8) - taken;
}

static void count_use(Query *query, const Allocation *allocation, u64 former_size)
{
    if (!allocation->spilled)
        query->memory_in_use += allocation->block.size - former_size;
    query->report.peak_memory = MAX(query->report.peak_memory, query->memory_in_use);
}

static Block pretend_to_allocate(Query *query, u64 size)
{
    return (Block){(void *)(FIRST_PRETENDED_ADDRESS + (query->pretended_blocks++ << 8)),
                   block_size_for(size)};
}

static Allocation *try_to_keep(Query *query, Block block, i32 last_stage, bool spilled)
{
    Allocation *allocation = block.address ? malloc(sizeof *allocation) : NULL;
    if (!allocation) {
        if (block.slab)
            pool_free(&block);
        return NULL;
    }
    *allocation = (Allocation){query->allocations, block, last_stage, spilled};
    query->allocations = allocation;
    count_use(query, allocation, 0);
    return allocation;
}

static Allocation *try_to_allocate(Query *query, Pool *pool, u64 size, i32 last_stage)
{
    Block block = query->rehearsing ? pretend_to_allocate(query, size) : cache_allocate(pool, size);
    return try_to_keep(query, block, last_stage, pool != query->machine->pool);
}

static Allocation *allocate(Query *query, Pool *pool, u64 size, i32 last_stage)
{
    Allocation *allocation = try_to_allocate(query, pool, size, last_stage);
    if (!allocation)
        query_out_of_memory(query, pool);
    return allocation;
}

void *query_try_to_allocate(Query *query, u64 size, i32 last_stage)
{
    Allocation *allocation = try_to_allocate(query, query->machine->pool, size, last_stage);
    return allocation ? allocation->block.address : NULL;
}

void *query_allocate(Query *query, u64 size, i32 last_stage)
{
    return allocate(query, query->machine->pool, size, last_stage)->block.address;
}

void *query_allocate_spilled(Query *query, u64 size, i32 last_stage)
{
    Allocation *allocation = allocate(query, &host_pool, size, last_stage);
    if (!query->rehearsing)
        query->machine->pin(query, &allocation->block);
    query->report.bytes_spilled += size;
    return allocation->block.address;
}

void *query_allocate_anywhere(Query *query, u64 size, i32 last_stage)
{
    if (query->machine->is_host)
        return query_allocate(query, size, last_stage);
    void *memory = size <= query_room(query) ? query_try_to_allocate(query, size, last_stage) : NULL;
    return memory ? memory : query_allocate_spilled(query, size, last_stage);
}

static Block take_from_tray(Query *query, u64 size)
{
    Block block = {query->machine->tray(query) + query->tray_used, block_size_for(size)};
    query->tray_used += block.size;
    return block;
}

void *query_allocate_outbound(Query *query, u64 size, i32 last_stage)
{
    if (query->machine->is_host || block_size_for(size) > TRAY_BYTES - query->tray_used)
        return query_allocate_anywhere(query, size, last_stage);
    Block block = query->rehearsing ? pretend_to_allocate(query, size) : take_from_tray(query, size);
    if (!try_to_keep(query, block, last_stage, true))
        query_out_of_memory(query, &host_pool);
    return block.address;
}

bool query_is_spilled(const Query *query, const void *address)
{
    for (const Allocation *allocation = query->allocations; allocation; allocation = allocation->next)
        if (allocation->spilled && (u64)address - (u64)allocation->block.address < allocation->block.size)
            return true;
    return false;
}

void query_clear(Query *query, void *memory, u64 size)
{
    if (!query->rehearsing)
        query->machine->clear(query, memory, size);
}

void *query_allocate_cleared(Query *query, u64 size, i32 last_stage)
{
    void *memory = query_allocate(query, size, last_stage);
    query_clear(query, memory, size);
    return memory;
}

void query_shrink(Query *query, void *memory, u64 size)
{
    Allocation *allocation = query->allocations;
    while (allocation->block.address != memory)
        allocation = allocation->next;
    u64 former_size = allocation->block.size;
    if (allocation->spilled || former_size > pool_common_size(query->machine->pool))
        return;
    if (allocation->block.slab)
        pool_shrink(&allocation->block, size);
    else
        allocation->block.size = MIN(block_size_for(size), former_size);
    count_use(query, allocation, former_size);
}

static void free_where(Query *query, const void *memory, i32 stage)
{
    for (Allocation **link = &query->allocations, *allocation; (allocation = *link) != NULL;) {
        if (allocation->block.address != memory && allocation->last_stage > stage) {
            link = &allocation->next;
            continue;
        }
        query->machine->finish(query); /* or a late write could land in another query's memory */
        query->memory_in_use -= allocation->spilled ? 0 : allocation->block.size;
        if (allocation->block.slab)
            pool_free(&allocation->block);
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

const void *query_place(Query *query, const void *bytes, u64 size)
{
    if (query->machine->is_host)
        return bytes;
    void *memory = query_allocate(query, size, WHOLE_QUERY);
    if (!query->rehearsing)
        query->machine->upload(query, memory, bytes, size);
    return memory;
}
