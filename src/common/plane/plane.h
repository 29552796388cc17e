/*
 * Bit-packed planes. A tile is 1024 rows over 32 lanes: row = slot * 32 + lane, and word k of a lane
 * lies at k * 32 + lane. A warp or a vector unit therefore reads 32 rows with the same shifts.
 *
 * A plane of width 1 doubles as a row mask: a tile is 32 words, and a lane's word has one bit a slot.
 */
#ifndef STRATA_COMMON_PLANE_PLANE_H
#define STRATA_COMMON_PLANE_PLANE_H

#include "common/plane/portable.h"

#define TILE_LANES 32
#define TILE_SLOTS 32
#define TILE_ROWS 1024

PORTABLE u64 tiles_for(u64 rows)
{
    return (rows + TILE_ROWS - 1) / TILE_ROWS;
}

/* Whole tiles, plus one row of words because a decode may read ahead. */
PORTABLE u64 plane_bytes(u64 rows, u32 width)
{
    return width ? (tiles_for(rows) * width + 1) * TILE_LANES * sizeof(u32) : 0;
}

PORTABLE const u32 *plane_tile(const u32 *plane, u32 width, u64 tile)
{
    return plane + tile * width * TILE_LANES;
}

PORTABLE u64 low_bits(u32 width)
{
    return width >= 64 ? ~0ULL : (1ULL << width) - 1;
}

/* One value of a lane, given the lane's first word. `width` is 0 to 64. */
PORTABLE u64 lane_get(const u32 *lane, u32 width, u32 slot)
{
    if (width == 0)
        return 0;
    u32 shift = slot * width % 32;
    const u32 *word = lane + (slot * width & ~31U);
    if (32 % width == 0)
        return word[0] >> shift & (u32)low_bits(width);
    u64 value = (word[0] | (u64)word[shift + width > 32 ? TILE_LANES : 0] << 32) >> shift;
    if (width <= 32)
        return (u32)value & (u32)low_bits(width);
    if (shift && shift + width > 64)
        value |= (u64)word[2 * TILE_LANES] << (64 - shift);
    return value & low_bits(width);
}

PORTABLE u64 plane_get(const u32 *plane, u32 width, u64 row)
{
    return lane_get(plane_tile(plane, width, row / TILE_ROWS) + row % TILE_LANES, width,
                    row % TILE_ROWS / TILE_LANES);
}

PORTABLE u64 mask_bytes(u64 rows)
{
    return tiles_for(rows) * TILE_LANES * sizeof(u32);
}

PORTABLE u64 mask_word(u64 row)
{
    return row / TILE_ROWS * TILE_LANES + row % TILE_LANES;
}

PORTABLE u32 mask_bit(u64 row)
{
    return 1U << (row % TILE_ROWS / TILE_LANES);
}

PORTABLE bool mask_test(const u32 *mask, u64 row)
{
    return (mask[mask_word(row)] & mask_bit(row)) != 0;
}

/* The slots of `lane` that lie within the first `rows` rows of a tile. */
PORTABLE u32 mask_of_first(u32 rows, u32 lane)
{
    return rows >= TILE_ROWS ? ~0U : (u32)low_bits((rows + TILE_LANES - 1 - lane) / TILE_LANES);
}

#endif
