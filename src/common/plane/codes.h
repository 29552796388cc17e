/* Reads the integer codes of a chunk in place, on the host or the device. */
#ifndef STRATA_COMMON_PLANE_CODES_H
#define STRATA_COMMON_PLANE_CODES_H

#include "common/plane/float_code.h"
#include "common/plane/plane.h"

#define DEFAULT_APPROXIMATION_BITS 8
#define MAX_APPROXIMATION_BITS 32

/* These numbers are stored. */
typedef enum Encoding {
    ENCODING_PACKED, /* both widths are 0 for a constant */
    ENCODING_OUTLIERS,
    ENCODING_PLAIN,
    ENCODING_ALIGNED,
    ENCODING_DELTA,
    ENCODING_RUNS,
    ENCODING_DICTIONARY,
    ENCODING_SPARSE,
    ENCODING_DECIMAL,
    ENCODING_COUNT,
} Encoding;

/*
 * In every encoding but ENCODING_DECIMAL, which holds floats, code = reference + step * offset, wrapping at
 * 64 bits. For ENCODING_PACKED,
 *
 *     offset = tile_offsets[tile] + (approximation << residual_bits | residual)
 *
 * and no row's offset wraps. A NULL row reads as some code between the chunk's min and max. Rows past the
 * chunk's end, in its last tile, may be read and give any code.
 */
typedef struct Codes {
    const u32 *approximation;
    const u32 *residual;
    const u64 *tile_offsets; /* NULL when the chunk has one reference */
    i64 reference;
    u64 step; /* the common divisor, at least 1 */
    u8 encoding;
    u8 approximation_bits;
    u8 residual_bits;

    /* The other encodings have no approximation, and use some of these. */
    u8 value_bytes;
    bool single_precision;
    u64 parameter;          /* the least delta, the common offset, or a power of ten */
    const u32 *list_starts; /* where each tile's part of the list starts, and where the last ends */
    const u16 *list_rows;   /* ascending within a tile */
    const void *values;
} Codes;

PORTABLE u64 array_get(const void *array, u32 bytes, u32 index)
{
    return bytes == 1   ? ((const u8 *)array)[index]
           : bytes == 2 ? ((const u16 *)array)[index]
           : bytes == 4 ? ((const u32 *)array)[index]
                        : ((const u64 *)array)[index];
}

PORTABLE u32 aligned_tile_words(u32 width)
{
    u32 per_word = 64 / width;
    return (TILE_ROWS + per_word - 1) / per_word;
}

PORTABLE u64 aligned_get(const Codes *codes, u32 row)
{
    u32 width = codes->residual_bits;
    u32 per_word = 64 / width;
    u32 word = row / TILE_ROWS * aligned_tile_words(width) + row % TILE_ROWS / per_word;
    return ((const u64 *)codes->residual)[word] >> row % TILE_ROWS % per_word * width & low_bits(width);
}

/* The last place in the list for this row or an earlier one of its tile, or -1. */
PORTABLE i32 list_find(const Codes *codes, u32 row)
{
    u32 first = codes->list_starts[row / TILE_ROWS];
    u32 low = first;
    for (u32 high = codes->list_starts[row / TILE_ROWS + 1]; low < high;) {
        u32 middle = (low + high) / 2;
        if (codes->list_rows[middle] <= row % TILE_ROWS)
            low = middle + 1;
        else
            high = middle;
    }
    return low > first ? (i32)low - 1 : -1;
}

PORTABLE i64 decimal_float_code(double digits, double power, bool single_precision)
{
    union {
        double wide;
        float narrow;
        u64 wide_bits;
        u32 narrow_bits;
    } value;
    value.wide = digits / power;
    if (!single_precision)
        return float8_bits_to_code(value.wide_bits);
    value.narrow = (float)value.wide;
    return float4_bits_to_code(value.narrow_bits);
}

/* The offset of a row that is not in the list. */
PORTABLE u64 unlisted_get(const Codes *codes, u32 row)
{
    if (codes->encoding == ENCODING_PLAIN)
        return array_get(codes->residual, codes->residual_bits / 8, row);
    if (codes->encoding == ENCODING_ALIGNED)
        return aligned_get(codes, row);
    if (codes->encoding == ENCODING_SPARSE)
        return codes->parameter;

    bool delta = codes->encoding == ENCODING_DELTA;
    u64 sum = 0;
    for (u32 at = delta ? row - row % TILE_LANES : row; at <= row; at++)
        sum += plane_get(codes->residual, codes->residual_bits, at);
    if (delta || codes->encoding == ENCODING_DICTIONARY) {
        u64 value = array_get(codes->values, codes->value_bytes, delta ? row / TILE_LANES : (u32)sum);
        return delta ? value + sum + row % TILE_LANES * codes->parameter : value;
    }
    return codes->tile_offsets ? sum + codes->tile_offsets[row / TILE_ROWS] : sum;
}

/* One call, so that a kernel holds this code once however many columns it reads. */
PORTABLE_LARGE i64 codes_get_unpacked(const Codes *codes, u32 row)
{
    i32 place = codes->list_starts ? list_find(codes, row) : -1;
    bool listed =
        place >= 0 && (codes->encoding == ENCODING_RUNS || codes->list_rows[place] == row % TILE_ROWS);
    u64 offset = listed ? array_get(codes->values, codes->value_bytes, place) : unlisted_get(codes, row);
    i64 code = (i64)((u64)codes->reference + codes->step * offset);
    if (codes->encoding != ENCODING_DECIMAL)
        return code;
    return listed ? (i64)offset
                  : decimal_float_code((double)code, (double)codes->parameter, codes->single_precision);
}

PORTABLE i64 codes_get(const Codes *codes, u32 row)
{
    if (codes->encoding != ENCODING_PACKED)
        return codes_get_unpacked(codes, row);
    u64 offset = plane_get(codes->approximation, codes->approximation_bits, row) << codes->residual_bits |
                 plane_get(codes->residual, codes->residual_bits, row);
    if (codes->tile_offsets)
        offset += codes->tile_offsets[row / TILE_ROWS];
    return (i64)((u64)codes->reference + codes->step * offset);
}

#endif
