/* Bit-packed planes over a reference for the chunk or for each tile. */
#include <assert.h>

#include "common/format/encoding.h"
#include "common/plane/vector.h"

#define TILE_REFERENCE_MIN_SAVING 3
#define PREFERRED_MAX_WASTE 2

static u32 width_of(const PackedLayout *layout)
{
    return layout->approximation_bits + layout->residual_bits;
}

static u32 width_needed(const CodeProfile *profile, u64 step, bool tile_offsets)
{
    return bits_for((tile_offsets ? profile->tile_range : (u64)profile->max - (u64)profile->min) / step);
}

bool packed_layout_fits(const CodeProfile *profile, const PackedLayout *layout)
{
    return layout && layout->step && layout->approximation_bits <= MAX_APPROXIMATION_BITS &&
           layout->residual_bits < 64 && width_of(layout) <= 64 && profile->divisor % layout->step == 0 &&
           width_needed(profile, layout->step, layout->tile_offsets) <= width_of(layout);
}

static PackedLayout choose_layout(const CodeProfile *profile, const EncodeOptions *options)
{
    if (packed_layout_fits(profile, options->required))
        return *options->required;

    PackedLayout layout = {.step = code_profile_step(profile)};
    u32 whole = width_needed(profile, layout.step, false);
    u32 tiled = width_needed(profile, layout.step, true);
    layout.tile_offsets = whole - tiled >= TILE_REFERENCE_MIN_SAVING;
    u32 width = layout.tile_offsets ? tiled : whole;
    if (packed_layout_fits(profile, options->preferred) &&
        width_of(options->preferred) <= width + PREFERRED_MAX_WASTE) {
        layout = *options->preferred;
        width = width_of(&layout);
    }

    u32 top = options->approximation_bits ? options->approximation_bits : DEFAULT_APPROXIMATION_BITS;
    top = top < MAX_APPROXIMATION_BITS ? top : MAX_APPROXIMATION_BITS;
    layout.approximation_bits = top < width ? top : width;
    layout.residual_bits = width - layout.approximation_bits;
    return layout;
}

CodesForm packed_plan(const CodeProfile *profile, const EncodeOptions *options)
{
    PackedLayout layout = choose_layout(profile, options);
    return (CodesForm){.reference = profile->min,
                       .step = layout.step,
                       .value_bytes = 1,
                       .encoding = ENCODING_PACKED,
                       .approximation_bits = layout.approximation_bits,
                       .residual_bits = layout.residual_bits,
                       .tile_offsets = layout.tile_offsets};
}

static bool packed_write(const CodeProfile *profile, CodesWriter *writer)
{
    const CodesForm *form = writer->form;
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        i64 reference = form->tile_offsets ? profile->tile_min[tile] : form->reference;
        if (form->tile_offsets)
            writer->tile_offsets[tile] = ((u64)reference - (u64)form->reference) / form->step;
        code_profile_offsets(profile, tile, reference, form->step, offsets);
        if (form->approximation_bits)
            plane_pack_wide_tile(offsets, form->residual_bits, form->approximation_bits,
                                 (u32 *)plane_tile(writer->approximation, form->approximation_bits, tile));
        writer_end_tile(writer, tile, offsets);
    }
    return true;
}

TILE_LOOP void join_narrow(const u32 *restrict top, u32 shift, u32 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] |= top[row] << shift;
}

TILE_LOOP void widen(const u32 *restrict values, u64 base, u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = base + values[row];
}

TILE_LOOP void join_wide(const u32 *restrict top, u64 shift, u64 base, u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] += base + ((u64)top[row] << shift);
}

/* A constant needs no planes, so its pointers may be NULL. */
static const u32 *packed_tile(const u32 *plane, u32 width, u32 tile)
{
    return width ? plane_tile(plane, width, tile) : NULL;
}

void codes_unpack_narrow_tile(const Codes *codes, u32 tile, u32 *out)
{
    assert(codes->approximation_bits + codes->residual_bits <= 32);
    u32 top = codes->approximation_bits, rest = codes->residual_bits;
    _Alignas(64) u32 approximations[TILE_ROWS];
    if (rest)
        plane_unpack_tile(plane_tile(codes->residual, rest, tile), rest, out);
    if (top || !rest)
        plane_unpack_tile(packed_tile(codes->approximation, top, tile), top, rest ? approximations : out);
    if (top && rest)
        join_narrow(approximations, rest, out);
}

static void packed_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    _Alignas(64) u32 values[TILE_ROWS];
    u64 base = (u64)codes->reference + (codes->tile_offsets ? codes->step * codes->tile_offsets[tile] : 0);
    u64 early_base = codes->step == 1 ? base : 0;
    u32 top = codes->approximation_bits, rest = codes->residual_bits;
    if (top + rest <= 32) {
        codes_unpack_narrow_tile(codes, tile, values);
        widen(values, early_base, out);
    } else {
        plane_unpack_tile(packed_tile(codes->approximation, top, tile), top, values);
        plane_unpack_wide_tile(packed_tile(codes->residual, rest, tile), rest, out);
        join_wide(values, rest, early_base, out);
    }
    if (codes->step != 1)
        decode_scale(out, codes->step, base);
}

static bool packed_accepts(const CodesForm *form)
{
    return form->approximation_bits <= MAX_APPROXIMATION_BITS && form->residual_bits < 64;
}

/* Its plan is packed_plan, which the others are measured against. */
const EncodingMethod packed_method = {
    .name = "packed", .write = packed_write, .decode_tile = packed_decode_tile, .accepts = packed_accepts};
