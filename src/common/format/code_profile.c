/* Finds the bounds, order and common divisor of a column's codes. */
#include "common/format/code_profile.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/format/chunk_layout.h"
#include "common/plane/tile_profile.h"
#include "common/plane/vector.h"

/* Division without remainder as a shift and a multiplication. */
typedef struct ExactDivisor {
    u64 shift;
    u64 inverse; /* of the odd part, modulo 2^64 */
} ExactDivisor;

static ExactDivisor exact_divisor(u64 divisor)
{
    u32 shift = __builtin_ctzll(divisor);
    u64 odd = divisor >> shift;
    u64 inverse = odd;
    for (int correct_bits = 3; correct_bits < 64; correct_bits *= 2)
        inverse *= 2 - odd * inverse;
    return (ExactDivisor){shift, inverse};
}

static u64 common_divisor(const CodeProfile *profile)
{
    u64 divisor = (u64)profile->max - (u64)profile->min;
    for (u32 row = 0; divisor > 1 && row < profile->rows;) {
        ExactDivisor exact = exact_divisor(divisor);
        u64 largest_quotient = ~0ULL / divisor;
        for (; row < profile->rows; row++) {
            u64 difference = (u64)profile->codes[row] - (u64)profile->min;
            if ((difference & low_bits(exact.shift)) ||
                (difference >> exact.shift) * exact.inverse > largest_quotient) {
                divisor = greatest_common_divisor(divisor, difference);
                break;
            }
        }
    }
    return divisor;
}

static u32 first_value(const bool *nulls, u32 row, u32 end)
{
    const bool *found = memchr(nulls + row, false, end - row);
    return found ? (u32)(found - nulls) : end;
}

/* A neighbour from the same tile, where there is one, keeps the order and the tile's range. */
static void copy_filling_nulls(i64 *to, const i64 *codes, const bool *nulls, u32 rows)
{
    u32 first = first_value(nulls, 0, rows);
    i64 fill = first < rows ? codes[first] : 0;
    for (u32 tile = 0; tile < tiles_for(rows); tile++) {
        u32 end = tile * TILE_ROWS + rows_in_tile(rows, tile);
        first = first_value(nulls, tile * TILE_ROWS, end);
        if (first < end)
            fill = codes[first];
        for (u32 row = tile * TILE_ROWS; row < end; row++) {
            fill = nulls[row] ? fill : codes[row];
            to[row] = fill;
        }
    }
}

TILE_LOOP void tile_bounds(const i64 *codes, i64 *min, i64 *max)
{
    i64 low = I64_MAX;
    i64 high = I64_MIN;
    for (u32 row = 0; row < TILE_ROWS; row++) {
        low = codes[row] < low ? codes[row] : low;
        high = codes[row] > high ? codes[row] : high;
    }
    *min = low;
    *max = high;
}

static void find_bounds(CodeProfile *profile)
{
    profile->min = profile->max = profile->rows ? profile->codes[0] : 0;
    profile->tile_range = 0;
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        i64 min, max;
        tile_bounds(profile->codes + (u64)tile * TILE_ROWS, &min, &max);
        profile->tile_min[tile] = min;
        profile->min = min < profile->min ? min : profile->min;
        profile->max = max > profile->max ? max : profile->max;
        if ((u64)max - (u64)min > profile->tile_range)
            profile->tile_range = (u64)max - (u64)min;
    }
}

bool code_profile_take(CodeProfile *profile, const i64 *codes, const bool *nulls, u32 rows)
{
    profile->rows = rows;
    profile->nulls = nulls;
    profile->tiles = (u32)tiles_for(rows);
    profile->codes = calloc((u64)profile->tiles * TILE_ROWS + 1, sizeof(i64));
    if (!profile->codes)
        return false;
    if (nulls)
        copy_filling_nulls(profile->codes, codes, nulls, rows);
    else if (rows)
        memcpy(profile->codes, codes, rows * sizeof(i64));
    for (u32 row = rows; row % TILE_ROWS; row++)
        profile->codes[row] = profile->codes[rows - 1];

    find_bounds(profile);
    profile->divisor = common_divisor(profile);
    profile->sorted = true;
    for (u32 row = 1; row < rows && profile->sorted; row++)
        profile->sorted = profile->codes[row - 1] <= profile->codes[row];
    return true;
}

TILE_LOOP void subtract_and_divide(const i64 *restrict codes, u64 reference, ExactDivisor divisor,
                                   u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = ((u64)codes[row] - reference) >> divisor.shift;
    if (divisor.inverse != 1)
        for (u32 row = 0; row < TILE_ROWS; row++)
            out[row] *= divisor.inverse;
}

void code_profile_offsets(const CodeProfile *profile, u32 tile, i64 reference, u64 step, u64 *out)
{
    assert(tile < profile->tiles && step > 0);
    subtract_and_divide(profile->codes + (u64)tile * TILE_ROWS, (u64)reference, exact_divisor(step), out);
}
