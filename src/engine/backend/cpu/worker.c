#include "engine/backend/cpu/worker.h"

#define SCRATCH_BLOCK_BYTES (256 << 10)
#define VECTOR_BYTES 64ULL

struct ScratchBlock {
    _Alignas(VECTOR_BYTES) Block memory; /* which starts with this struct */
    ScratchBlock *next;
};

void seat_stop(Seat *seat, StopReason reason)
{
    __atomic_fetch_or(&seat->outcome->stop, reason, __ATOMIC_RELAXED);
    _longjmp(seat->exit, 1);
}

void seat_check(Seat *seat)
{
    if (__atomic_load_n(&seat->outcome->stop, __ATOMIC_RELAXED))
        _longjmp(seat->exit, 1);
    if (query_abandoned(seat->pass->graph->query, &seat->next_cancel_check))
        seat_stop(seat, STOP_CANCELLED);
}

static ScratchBlock *next_block(Seat *seat, u64 size)
{
    ScratchBlock **link = seat->scratch.block ? &seat->scratch.block->next : &seat->first_block;
    if (*link && (*link)->memory.size >= sizeof(ScratchBlock) + size)
        return *link;
    Block memory = cache_allocate(&host_pool, MAX(SCRATCH_BLOCK_BYTES, sizeof(ScratchBlock) + size));
    ScratchBlock *block = memory.address;
    if (!block)
        seat_stop(seat, STOP_NO_MEMORY);
    *block = (ScratchBlock){memory, *link};
    return *link = block;
}

void *seat_scratch(Seat *seat, u64 size)
{
    Scratch *scratch = &seat->scratch;
    size = (size + 2 * VECTOR_BYTES - 1) & -VECTOR_BYTES;
    if (!scratch->block || scratch->used + size > scratch->block->memory.size)
        *scratch = (Scratch){next_block(seat, size), sizeof(ScratchBlock)};
    scratch->used += size;
    return (char *)scratch->block + scratch->used - size;
}

void seat_release(Seat *seat)
{
    pool_free(&seat->own_groups);
    while (seat->first_block) {
        Block memory = seat->first_block->memory;
        seat->first_block = seat->first_block->next;
        pool_free(&memory);
    }
}
