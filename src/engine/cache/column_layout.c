#include "engine/cache/column_layout.h"

#include "common/rules/decimal.h"
#include "engine/cache/column_chunks.h"

ChunkFacts chunk_facts(const Chunk *chunk)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    ChunkFacts facts = {*chunk_summary(chunk),
                        {.step = 1},
                        .size = chunk_size(chunk),
                        .top_size = chunk_top_size(chunk),
                        .display_varies = reader.display_scales != NULL};
    Codes codes = reader.codes;
    facts.plain_bits = codes.encoding == ENCODING_PLAIN && codes.step == 1 ? codes.residual_bits : 0;
    facts.packed = chunk_packed_layout(chunk, &facts.layout);
    return facts;
}

static bool has_layout(const ChunkFacts *facts, PackedLayout wanted)
{
    return facts->packed && layouts_equal(facts->layout, wanted);
}

static bool could_have_layout(const ChunkFacts *facts, PackedLayout wanted)
{
    u64 span = (u64)facts->summary.max - (u64)facts->summary.min;
    PackedLayout own = facts->layout;
    if (span && own.step % wanted.step)
        return false;
    return bits_for(span / wanted.step) <= layout_width(wanted) ||
           (facts->packed && wanted.tile_offsets && own.step == wanted.step &&
            layout_width(own) <= layout_width(wanted));
}

/* The layout of most rows, if any has a majority (Boyer and Moore's vote). */
static PackedLayout leading_layout(const ColumnView *column, const ChunkFacts *facts)
{
    PackedLayout leader = {.step = 1};
    i64 lead = 0;
    for (u64 i = 0; i < column->segment_count; i++) {
        i64 rows = facts[i].summary.rows;
        lead += has_layout(&facts[i], leader) ? rows : -rows;
        if (lead < 0) {
            leader = facts[i].packed ? facts[i].layout : leader;
            lead = -lead;
        }
    }
    return leader;
}

static void choose_packing(ColumnView *column, const ChunkFacts *facts, u64 rows)
{
    u64 straggling_rows = 0;
    column->layout = leading_layout(column, facts);
    column->steady = !column->display_varies && column->layout.residual_bits <= 32;
    for (const ChunkFacts *own = facts; own < facts + column->segment_count; own++) {
        if (own->packed) {
            i128 step =
                saturating_multiply(own->layout.step, power_of_ten(column->scale - own->summary.scale));
            u32 shift = wide_bits_for(saturating_multiply(low_bits(own->layout.residual_bits), step));
            column->approximation_shift = MAX(column->approximation_shift, shift);
            column->residual_bytes += plane_bytes(own->summary.rows, own->layout.residual_bits);
        }
        if (!has_layout(own, column->layout)) {
            column->steady &= could_have_layout(own, column->layout);
            straggling_rows += own->summary.rows;
        }
    }
    column->steady &= straggling_rows <= rows / 3;
    if (column->steady) /* which covers the chunks that are packed again */
        column->approximation_shift = MAX(
            column->approximation_shift,
            wide_bits_for(saturating_multiply(low_bits(column->layout.residual_bits), column->layout.step)));
}

static u8 common_plain_bits(const ColumnView *column, const ChunkFacts *facts)
{
    for (u64 i = 0; i < column->segment_count; i++)
        if (facts[i].plain_bits != facts->plain_bits || chunk_is_all_null(&facts[i]))
            return 0;
    return column->display_varies || column->steady ? 0 : facts->plain_bits;
}

void column_choose_layout(ColumnView *column, const ChunkFacts *facts, u64 rows)
{
    if (!column->reads_bytes)
        choose_packing(column, facts, rows);
    column->plain_bits = common_plain_bits(column, facts);
}
