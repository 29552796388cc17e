/* The rows of a tile that a scan keeps, as bits and as a list. */
#ifndef STRATA_ENGINE_BACKEND_CPU_SELECTION_H
#define STRATA_ENGINE_BACKEND_CPU_SELECTION_H

#include "common/plane/plane.h"

typedef struct TileSelection {
    u8 bits[TILE_ROWS / 8]; /* in the rows' order */
    u32 count;
    const u16 *rows;
} TileSelection;

/* Lists the set bits in `rows`, which needs room for eight more. */
void selection_list(TileSelection *selection, u16 *rows);

/* Moves the selected ones of a tile's values to its start. */
void selection_compact(const TileSelection *selection, u32 *values);

#endif
