/* The first row and the offset of each run of equal codes. A run ends with its tile. */
#include "common/format/encoding.h"

#include "common/plane/vector.h"

#define STRETCH_ROWS 16

static bool starts_run(const CodeProfile *profile, u32 row)
{
    return row % TILE_ROWS == 0 || profile->codes[row] != profile->codes[row - 1];
}

static bool runs_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u64 capacity = list_capacity(form, budget);
    u32 count = 0;
    for (u32 row = 0; row < profile->rows && count <= capacity; row++)
        count += starts_run(profile, row);
    form->value_count = count;
    return count <= capacity;
}

static bool runs_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        code_profile_tile(profile, tile, offsets);
        for (u32 row = 0; row < TILE_ROWS; row++)
            if (starts_run(profile, tile * TILE_ROWS + row))
                writer_list_row(writer, row, offsets[row]);
        writer_end_tile(writer, tile, NULL);
    }
    return true;
}

/* Writes past a run's end, which the next run mends, so that a short run takes no branch on its length. */
TILE_LOOP void fill_runs(const Codes codes, u32 tile, u64 *restrict out)
{
    for (u32 run = codes.list_starts[tile], last = codes.list_starts[tile + 1], row = 0; run < last; run++) {
        u64 code = (u64)codes.reference + codes.step * array_get(codes.values, codes.value_bytes, run);
        u32 end = run + 1 < last ? codes.list_rows[run + 1] : TILE_ROWS;
        do {
            bool has_room = row + STRETCH_ROWS <= TILE_ROWS;
            if (has_room)
                for (u32 i = 0; i < STRETCH_ROWS; i++)
                    (out + row)[i] = code;
            else
                out[row] = code;
            row += has_room ? STRETCH_ROWS : 1;
        } while (row < end);
        row = end;
    }
}

static void runs_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    fill_runs(*codes, tile, out);
}

static bool runs_accepts(const CodesForm *form)
{
    return form->residual_bits == 0;
}

const EncodingMethod runs_method = {.name = "runs",
                                    .values = VALUES_RUNS,
                                    .least_ratio = 2,
                                    .least_saved_bits = 8,
                                    .plan = runs_plan,
                                    .write = runs_write,
                                    .decode_tile = runs_decode_tile,
                                    .accepts = runs_accepts};
