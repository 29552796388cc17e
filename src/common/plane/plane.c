/* Packs and unpacks whole tiles. All lanes share their shifts, so the width need not be a constant. */
#include <assert.h>
#include <string.h>

#include "common/plane/vector.h"

typedef u32 Words __attribute__((vector_size(32), aligned(4), may_alias));
#define VECTORS_PER_SLOT (TILE_LANES * sizeof(u32) / sizeof(Words))

/* Reads `width` bits, 1 to 32, starting `skip` bits into each value of `stride` bits. */
TILE_LOOP void unpack_field(const u32 *tile, u32 stride, u32 skip, u32 width, u32 *out)
{
    u32 mask = (u32)low_bits(width);
    Words *to = (Words *)out;
    for (u32 slot = 0, bit = skip; slot < TILE_SLOTS; slot++, bit += stride, to += VECTORS_PER_SLOT) {
        const Words *from = (const Words *)(tile + (bit & ~31U));
        u32 shift = bit % 32;
        if (shift + width <= 32) {
#pragma GCC unroll 4
            for (u32 i = 0; i < VECTORS_PER_SLOT; i++)
                to[i] = from[i] >> shift & mask;
        } else {
#pragma GCC unroll 4
            for (u32 i = 0; i < VECTORS_PER_SLOT; i++)
                to[i] = (from[i] >> shift | from[i + VECTORS_PER_SLOT] << (32 - shift)) & mask;
        }
    }
}

TILE_LOOP void pack_field(const u32 *values, u32 stride, u32 skip, u32 width, u32 *tile)
{
    const Words *from = (const Words *)values;
    for (u32 slot = 0, bit = skip; slot < TILE_SLOTS; slot++, bit += stride, from += VECTORS_PER_SLOT) {
        Words *to = (Words *)(tile + (bit & ~31U));
        u32 shift = bit % 32;
#pragma GCC unroll 4
        for (u32 i = 0; i < VECTORS_PER_SLOT; i++)
            to[i] |= from[i] << shift;
        if (shift + width > 32) {
#pragma GCC unroll 4
            for (u32 i = 0; i < VECTORS_PER_SLOT; i++)
                to[i + VECTORS_PER_SLOT] |= from[i] >> (32 - shift);
        }
    }
}

void plane_unpack_tile(const u32 *tile, u32 width, u32 *out)
{
    assert(width <= 32);
    if (width == 0)
        memset(out, 0, TILE_ROWS * sizeof(u32));
    else
        unpack_field(tile, width, 0, width, out);
}

void plane_pack_tile(const u32 *values, u32 width, u32 *tile)
{
    assert(width <= 32);
    if (width > 0)
        pack_field(values, width, 0, width, tile);
}

TILE_LOOP void widen(const u32 *restrict low, u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = low[row];
}

TILE_LOOP void add_high_halves(const u32 *restrict high, u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] |= (u64)high[row] << 32;
}

void plane_unpack_wide_tile(const u32 *tile, u32 width, u64 *out)
{
    assert(width <= 64);
    u32 half[TILE_ROWS];
    if (width <= 32) {
        plane_unpack_tile(tile, width, half);
        widen(half, out);
        return;
    }
    unpack_field(tile, width, 0, 32, half);
    widen(half, out);
    unpack_field(tile, width, 32, width - 32, half);
    add_high_halves(half, out);
}

TILE_LOOP void extract_field(const u64 *restrict values, u64 shift, u32 mask, u32 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = (u32)(values[row] >> shift) & mask;
}

void plane_pack_wide_tile(const u64 *values, u32 shift, u32 width, u32 *tile)
{
    assert(shift + width <= 64);
    u32 half[TILE_ROWS];
    for (u32 skip = 0; skip < width; skip += 32) {
        u32 bits = width - skip < 32 ? width - skip : 32;
        extract_field(values, shift + skip, (u32)low_bits(bits), half);
        pack_field(half, width, skip, bits, tile);
    }
}
