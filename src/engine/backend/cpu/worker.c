#include "engine/backend/cpu/worker.h"

#define SCRATCH_BLOCK_BYTES (256 << 10)
#define VECTOR_BYTES 64ULL

struct ScratchBlock {
    _Alignas(VECTOR_BYTES) Block memory; /* which starts with this struct */
    ScratchBlock *next;
};

void worker_stop(CpuWorker *worker, StopReason reason)
{
    __atomic_fetch_or(&worker->outcome->stop, reason, __ATOMIC_RELAXED);
    _longjmp(worker->exit, 1);
}

void worker_check(CpuWorker *worker)
{
    if (__atomic_load_n(&worker->outcome->stop, __ATOMIC_RELAXED))
        _longjmp(worker->exit, 1);
    if (query_abandoned(worker->pass->graph->query, &worker->next_cancel_check))
        worker_stop(worker, STOP_CANCELLED);
}

static ScratchBlock *next_block(CpuWorker *worker, u64 size)
{
    ScratchBlock **link = worker->scratch.block ? &worker->scratch.block->next : &worker->first_block;
    if (*link && (*link)->memory.size >= sizeof(ScratchBlock) + size)
        return *link;
    Block memory = cache_allocate(&host_pool, MAX(SCRATCH_BLOCK_BYTES, sizeof(ScratchBlock) + size));
    ScratchBlock *block = memory.address;
    if (!block)
        worker_stop(worker, STOP_NO_MEMORY);
    *block = (ScratchBlock){memory, *link};
    return *link = block;
}

void *worker_scratch(CpuWorker *worker, u64 size)
{
    Scratch *scratch = &worker->scratch;
    size = (size + 2 * VECTOR_BYTES - 1) & -VECTOR_BYTES;
    if (!scratch->block || scratch->used + size > scratch->block->memory.size)
        *scratch = (Scratch){next_block(worker, size), sizeof(ScratchBlock)};
    scratch->used += size;
    return (char *)scratch->block + scratch->used - size;
}

void worker_release(CpuWorker *worker)
{
    pool_free(&worker->own_groups);
    pool_free(&worker->own_bits);
    while (worker->first_block) {
        Block memory = worker->first_block->memory;
        worker->first_block = worker->first_block->next;
        pool_free(&memory);
    }
}
