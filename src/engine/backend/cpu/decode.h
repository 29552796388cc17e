/* Reads a column at chosen rows of the seat's tile. */
#ifndef STRATA_ENGINE_CPU_DECODE_H
#define STRATA_ENGINE_CPU_DECODE_H

#include "engine/backend/cpu/worker.h"

static inline const ChunkReader *seat_reader(const Seat *seat, const ScanColumn *column)
{
    return &column->readers[seat->tile.segment];
}

/* `rows` count from the tile's start; NULL stands for the first `count`. The result is scratch memory. */
const i64 *decode_codes(Seat *seat, const ScanColumn *column, const u16 *rows, u32 count);

/* Likewise for any node that reads a column. */
const void *decode_node(Seat *seat, const Node *node, const u16 *rows, u32 count);

#endif
