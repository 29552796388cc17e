/* Each row's difference from the one before, less the least difference. Every 32nd row is stored whole. */
#include "common/format/encoding.h"

static bool delta_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    i64 least = I64_MAX;
    i64 greatest = I64_MIN;
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        code_profile_tile(profile, tile, offsets);
        for (u32 row = 0, count = rows_in_tile(profile->rows, tile); row < count; row++) {
            if (row % TILE_LANES == 0)
                continue;
            i64 delta = (i64)(offsets[row] - offsets[row - 1]);
            least = delta < least ? delta : least;
            greatest = delta > greatest ? delta : greatest;
        }
        form->residual_bits = least < greatest ? bits_for((u64)greatest - (u64)least) : 0;
        if (plane_bytes(profile->rows, form->residual_bits) > budget)
            return false;
    }
    form->parameter = least <= greatest ? least : 0;
    form->value_count = profile->tiles * TILE_SLOTS;
    return true;
}

static bool delta_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        u64 deltas[TILE_ROWS] = {0};
        u32 count = rows_in_tile(profile->rows, tile);
        code_profile_tile(profile, tile, offsets);
        for (u32 row = 0; row < TILE_ROWS; row++) {
            if (row % TILE_LANES == 0)
                writer_add_value(writer, offsets[row]);
            else if (row < count)
                deltas[row] = offsets[row] - offsets[row - 1] - writer->form->parameter;
        }
        writer_end_tile(writer, tile, deltas);
    }
    return true;
}

static void delta_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    u64 least = codes->parameter;
    decode_residuals(codes, tile, out);
    for (u32 slot = 0; slot < TILE_SLOTS; slot++) {
        u64 offset = array_get(codes->values, codes->value_bytes, tile * TILE_SLOTS + slot) - least;
        for (u32 row = slot * TILE_LANES; row < (slot + 1) * TILE_LANES; row++)
            out[row] = offset += out[row] + least;
    }
    decode_scale(out, codes->step, codes->reference);
}

const EncodingMethod delta_method = {.name = "delta",
                                     .values = VALUES_PER_SLOT,
                                     .least_ratio = 2,
                                     .least_saved_bits = 14,
                                     .plan = delta_plan,
                                     .write = delta_write,
                                     .decode_tile = delta_decode_tile};
