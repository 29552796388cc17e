/* Offsets in row order: in whole bytes, or as many to a 64-bit word as fit without crossing it. */
#include "common/format/encoding.h"

static bool plain_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u32 width = bits_for((u64)profile->max - (u64)profile->min);
    form->step = 1;
    form->residual_bits = width <= 8 ? 8 : 1 << bits_for(width - 1);
    return true;
}

static bool plain_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 row = 0; row < profile->rows; row++)
        array_set(writer->residual, writer->form->residual_bits / 8, row,
                  (u64)profile->codes[row] - (u64)profile->min);
    return true;
}

static void plain_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    const u32 *array = plane_tile(codes->residual, codes->residual_bits, tile);
    u32 bytes = codes->residual_bits / 8;
    for (u64 row = 0; row < TILE_ROWS; row++)
        out[row] = array_get(array, bytes, row);
    decode_scale(out, codes->step, codes->reference);
}

static bool plain_accepts(const CodesForm *form)
{
    return form->residual_bits >= 8 && __builtin_popcount(form->residual_bits) == 1;
}

static u64 plain_tile_bytes(u32 width)
{
    return width * (TILE_ROWS / 8ULL);
}

const EncodingMethod plain_method = {.name = "plain",
                                     .least_ratio = 1,
                                     .plan = plain_plan,
                                     .write = plain_write,
                                     .decode_tile = plain_decode_tile,
                                     .accepts = plain_accepts,
                                     .tile_bytes = plain_tile_bytes};

static bool aligned_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    form->residual_bits = bits_for(code_profile_largest_offset(profile) | 1);
    return true;
}

static bool aligned_write(const CodeProfile *profile, CodesWriter *writer)
{
    u32 width = writer->form->residual_bits;
    u64 *word = (u64 *)writer->residual;
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        code_profile_tile(profile, tile, offsets);
        for (u32 row = 0; row < TILE_ROWS; word++)
            for (u32 shift = 0; shift + width <= 64 && row < TILE_ROWS; shift += width)
                *word |= offsets[row++] << shift;
    }
    return true;
}

static void aligned_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    u32 width = codes->residual_bits;
    u64 mask = low_bits(width);
    const u64 *word = (const u64 *)codes->residual + (u64)tile * aligned_tile_words(width);
    for (u32 row = 0; row < TILE_ROWS; word++)
        for (u32 shift = 0; shift + width <= 64 && row < TILE_ROWS; shift += width)
            out[row++] = *word >> shift & mask;
    decode_scale(out, codes->step, codes->reference);
}

static bool aligned_accepts(const CodesForm *form)
{
    return form->residual_bits > 0;
}

static u64 aligned_tile_bytes(u32 width)
{
    return aligned_tile_words(width) * sizeof(u64);
}

const EncodingMethod aligned_method = {.name = "aligned",
                                       .least_ratio = 1,
                                       .least_saved_bits = 1,
                                       .plan = aligned_plan,
                                       .write = aligned_write,
                                       .decode_tile = aligned_decode_tile,
                                       .accepts = aligned_accepts,
                                       .tile_bytes = aligned_tile_bytes};
