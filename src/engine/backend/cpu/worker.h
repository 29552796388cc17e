/* What one thread keeps while it runs its share of a pass. */
#ifndef STRATA_ENGINE_BACKEND_CPU_WORKER_H
#define STRATA_ENGINE_BACKEND_CPU_WORKER_H

#include "engine/backend/cpu/selection.h"
#include "engine/ir/pass.h"

typedef struct ScratchBlock ScratchBlock;

/* A position in a worker's scratch memory. Assigning an earlier one back frees what came after. */
typedef struct Scratch {
    ScratchBlock *block;
    u64 used;
} Scratch;

typedef struct CpuWorker {
    _Alignas(64) const Pass *pass;
    Outcome *outcome;
    bool alone; /* no other thread runs the pass, so nothing need be atomic */
    TileRef tile;
    u32 judged_segment; /* plus one: the last for which `skips_segment` was found */
    bool skips_segment;
    TileSelection selection; /* of the tile's rows, by its scan; later filters may have dropped more */
    u64 first_row;           /* of the tile, in a pass that scans no table */
    u64 grouped;
    u64 refined;
    EntrySupply supply;
    Block own_groups; /* accumulators for the group table's first `own_entries`, merged in at the end */
    u64 own_entries;
    const Action
        *own_bits_action; /* if set, it sets bits in `own_bits`, which are merged in at the end too */
    Block own_bits;
    Scratch scratch;
    ScratchBlock *first_block;
    double next_cancel_check;
    jmp_buf exit;
} CpuWorker;

/* Ends the pass for all workers, and leaves this one's task by longjmp. */
_Noreturn void worker_stop(CpuWorker *worker, StopReason reason);

/* Leaves the task if the pass has been stopped or the query cancelled. */
void worker_check(CpuWorker *worker);

/* Uncleared and aligned for vectors, with room to write a vector past the end. */
void *worker_scratch(CpuWorker *worker, u64 size);
#define SCRATCH(worker, Type, count) ((Type *)worker_scratch(worker, (u64)(count) * sizeof(Type)))

void worker_release(CpuWorker *worker);

#endif
