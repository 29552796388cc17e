/* A narrow plane over a reference for each tile, and a list of the rows that lie outside it. */
#include "common/format/encoding.h"

#define SAMPLES 16
#define IGNORED_SAMPLES 2 /* at each end */
#define TRIAL_TILES 4

/* The least offset that is not far below the bulk of the tile. */
static u64 tile_base(const u64 *offsets, u32 count)
{
    u64 sample[SAMPLES];
    for (u32 i = 0; i < SAMPLES; i++) {
        u64 offset = offsets[i * (count - 1) / (SAMPLES - 1)];
        u32 place = i;
        for (; place > 0 && sample[place - 1] > offset; place--)
            sample[place] = sample[place - 1];
        sample[place] = offset;
    }
    u64 base = sample[IGNORED_SAMPLES];
    u64 spread = sample[SAMPLES - 1 - IGNORED_SAMPLES] - base;
    u64 floor = base > spread ? base - spread : 0;
    for (u32 row = 0; row < count; row++)
        base = offsets[row] >= floor && offsets[row] < base ? offsets[row] : base;
    return base;
}

#define BELOW_BASE 65

static u32 width_above(u64 offset, u64 base)
{
    return offset < base ? BELOW_BASE : bits_for(offset - base);
}

/* Sets the width that takes the fewest bytes, and returns them. */
static u64 choose_width(const u32 *rows_of_width, u32 rows, CodesForm *form)
{
    u64 best = ~0ULL;
    u32 outliers = rows;
    for (u32 width = 0; width < BELOW_BASE; width++) {
        outliers -= rows_of_width[width];
        u64 bytes = plane_bytes(rows, width) + outliers * (sizeof(u16) + form->value_bytes);
        if (bytes < best) {
            best = bytes;
            form->residual_bits = width;
            form->value_count = outliers;
        }
    }
    return best;
}

static bool outliers_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u32 rows_of_width[BELOW_BASE + 1] = {0};
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        if (tile == TRIAL_TILES &&
            choose_width(rows_of_width, tile * TILE_ROWS, form) * profile->tiles > budget * (TRIAL_TILES + 1))
            return false;
        u64 offsets[TILE_ROWS];
        u32 count = rows_in_tile(profile->rows, tile);
        code_profile_tile(profile, tile, offsets);
        u64 base = tile_base(offsets, count);
        for (u32 row = 0; row < count; row++)
            rows_of_width[width_above(offsets[row], base)]++;
    }
    choose_width(rows_of_width, profile->rows, form);
    form->tile_offsets = true;
    return true;
}

static bool outliers_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        u64 residuals[TILE_ROWS] = {0};
        u32 count = rows_in_tile(profile->rows, tile);
        code_profile_tile(profile, tile, offsets);
        u64 base = writer->tile_offsets[tile] = tile_base(offsets, count);
        for (u32 row = 0; row < count; row++) {
            if (width_above(offsets[row], base) > writer->form->residual_bits)
                writer_list_row(writer, row, offsets[row]);
            else
                residuals[row] = offsets[row] - base;
        }
        writer_end_tile(writer, tile, residuals);
    }
    return true;
}

static void outliers_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    decode_residuals(codes, tile, out);
    decode_scale(out, 1, codes->tile_offsets[tile]);
    decode_listed_rows(codes, tile, out);
    decode_scale(out, codes->step, codes->reference);
}

const EncodingMethod outliers_method = {.name = "outliers",
                                        .values = VALUES_LISTED,
                                        .least_ratio = 2,
                                        .least_saved_bits = 8,
                                        .plan = outliers_plan,
                                        .write = outliers_write,
                                        .decode_tile = outliers_decode_tile};
