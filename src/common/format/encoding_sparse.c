/* One common code, and a list of the rows that are neither that nor NULL. */
#include "common/format/encoding.h"

#define VOTERS 256

static bool is_null(const CodeProfile *profile, u32 row)
{
    return profile->nulls && profile->nulls[row];
}

/* Boyer and Moore's majority vote, over a sample. The odd stride keeps it out of step with patterns. */
static i64 common_code(const CodeProfile *profile)
{
    i64 leader = profile->min;
    u32 lead = 0;
    for (u32 row = 0; row < profile->rows; row += profile->rows / VOTERS | 1) {
        if (is_null(profile, row))
            continue;
        leader = lead ? leader : profile->codes[row];
        lead = profile->codes[row] == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

static bool sparse_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    i64 common = common_code(profile);
    u64 capacity = list_capacity(form, budget);
    u32 count = 0;
    for (u32 row = 0; row < profile->rows && count <= capacity; row++)
        count += profile->codes[row] != common && !is_null(profile, row);
    form->parameter = ((u64)common - (u64)form->reference) / form->step;
    form->value_count = count;
    return count <= capacity;
}

static bool sparse_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 offsets[TILE_ROWS];
        code_profile_tile(profile, tile, offsets);
        for (u32 row = 0, count = rows_in_tile(profile->rows, tile); row < count; row++)
            if (offsets[row] != writer->form->parameter && !is_null(profile, tile * TILE_ROWS + row))
                writer_list_row(writer, row, offsets[row]);
        writer_end_tile(writer, tile, NULL);
    }
    return true;
}

static void sparse_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    u64 common = codes->parameter;
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = common;
    decode_listed_rows(codes, tile, out);
    decode_scale(out, codes->step, codes->reference);
}

const EncodingMethod sparse_method = {.name = "sparse",
                                      .values = VALUES_LISTED,
                                      .least_ratio = 6,
                                      .plan = sparse_plan,
                                      .write = sparse_write,
                                      .decode_tile = sparse_decode_tile};
