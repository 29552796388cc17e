/* Reads a column at chosen rows of the worker's tile. */
#ifndef STRATA_ENGINE_BACKEND_CPU_DECODE_H
#define STRATA_ENGINE_BACKEND_CPU_DECODE_H

#include "engine/backend/cpu/worker.h"

static inline const ChunkReader *worker_reader(const CpuWorker *worker, const ScanColumn *column)
{
    return &column->readers[worker->tile.segment];
}

/* `rows` count from the tile's start; NULL stands for the first `count`. The result is scratch memory. */
const i64 *decode_codes(CpuWorker *worker, const ScanColumn *column, const u16 *rows, u32 count);

/* Likewise for any node that reads a column. */
const void *decode_node(CpuWorker *worker, const Node *node, const u16 *rows, u32 count);

#endif
