#include "engine/cache/column_layout.h"

#include <stdlib.h>

#include "common/rules/decimal.h"
#include "engine/cache/column_chunks.h"

#define MIN_SPREAD_ROWS (2 * SEGMENT_MAX_ROWS)
#define MAX_SPREAD_BITS 32
#define SPREAD_SHARE_OF_BUDGET 32
#define ROWS_PER_ODD_ROW 8
#define LARGE_TABLE_ROWS (64 << 20)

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

static bool is_odd(const ChunkFacts *facts, PackedLayout layout)
{
    return !has_layout(facts, layout) && !could_have_layout(facts, layout);
}

static bool suits_most_rows(const ColumnView *column, const ChunkFacts *facts, u64 rows, u64 most_odd_rows)
{
    u64 straggling_rows = 0, odd_rows = 0;
    for (const ChunkFacts *own = facts; own < facts + column->segment_count; own++) {
        straggling_rows += has_layout(own, column->layout) ? 0 : own->summary.rows;
        odd_rows += is_odd(own, column->layout) ? own->summary.rows : 0;
    }
    return column->layout.residual_bits <= 32 && straggling_rows <= rows / 3 && odd_rows <= most_odd_rows;
}

/* One that every chunk could have, whatever its encoding. A column that was exact stays so, for bounds. */
static PackedLayout covering_layout(const ColumnView *column, const ChunkFacts *facts)
{
    u32 width = 0;
    bool tile_offsets = false, has_residuals = false;
    for (const ChunkFacts *own = facts; own < facts + column->segment_count; own++) {
        bool is_tiled = own->packed && own->layout.tile_offsets && own->layout.step == 1;
        u64 span = chunk_is_all_null(own) ? 0 : (u64)own->summary.max - (u64)own->summary.min;
        width = MAX(width, is_tiled ? layout_width(own->layout) : bits_for(span));
        tile_offsets |= is_tiled;
        has_residuals |= own->packed && own->layout.residual_bits;
    }
    u32 top = has_residuals ? MIN(width, DEFAULT_APPROXIMATION_BITS) : width;
    return (PackedLayout){
        .step = 1, .approximation_bits = top, .residual_bits = width - top, .tile_offsets = tile_offsets};
}

static bool is_laid_out_by_request(const ChunkFacts *facts)
{
    return facts->plain_bits || (facts->packed && facts->layout.residual_bits &&
                                 facts->layout.approximation_bits != DEFAULT_APPROXIMATION_BITS);
}

/* A kernel reads packed rows several times faster than it searches runs and lists, which is worth room. */
static bool spread_out(ColumnView *column, const ChunkFacts *facts, u64 rows, u64 budget)
{
    PackedLayout layout = covering_layout(column, facts);
    u64 bytes = rows * layout_width(layout) / 8;
    for (u64 i = 0; i < column->segment_count; i++)
        if (is_laid_out_by_request(&facts[i]) || !could_have_layout(&facts[i], layout))
            return false;
    if (rows < MIN_SPREAD_ROWS || layout_width(layout) > MAX_SPREAD_BITS ||
        bytes > budget / SPREAD_SHARE_OF_BUDGET)
        return false;
    column->layout = layout;
    column->placed_bytes = column->spread_bytes = bytes;
    column->top_bytes = rows * layout.approximation_bits / 8;
    return true;
}

/* Odd chunks cost each scan a second launch, which in a small table is more than wider planes would. */
static bool make_steady(ColumnView *column, const ChunkFacts *facts, u64 rows, u64 budget)
{
    u64 most_odd_rows = rows < MIN_SPREAD_ROWS ? 0 : rows / ROWS_PER_ODD_ROW;
    return suits_most_rows(column, facts, rows, rows < LARGE_TABLE_ROWS ? 0 : most_odd_rows) ||
           spread_out(column, facts, rows, budget) || suits_most_rows(column, facts, rows, most_odd_rows);
}

static void choose_packing(ColumnView *column, const ChunkFacts *facts, u64 rows, u64 budget)
{
    column->layout = leading_layout(column, facts);
    column->steady = !column->display_varies && make_steady(column, facts, rows, budget);
    for (const ChunkFacts *own = facts; own < facts + column->segment_count; own++) {
        if (own->packed) {
            i128 step =
                saturating_multiply(own->layout.step, power_of_ten(column->scale - own->summary.scale));
            u32 shift = wide_bits_for(saturating_multiply(low_bits(own->layout.residual_bits), step));
            column->approximation_shift = MAX(column->approximation_shift, shift);
            column->residual_bytes += plane_bytes(own->summary.rows, own->layout.residual_bits);
        }
    }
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

void column_choose_layout(ColumnView *column, const ChunkFacts *facts, u64 rows, u64 budget,
                          u32 *odd_segments)
{
    if (!column->reads_bytes)
        choose_packing(column, facts, rows, budget);
    column->odd_segments = odd_segments;
    for (u32 i = 0; column->steady && i < column->segment_count; i++)
        if (is_odd(&facts[i], column->layout))
            odd_segments[column->odd_count++] = i;
    column->plain_bits = common_plain_bits(column, facts);
}

static int compare_segments(const void *a, const void *b)
{
    return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

bool column_is_odd_in(const ColumnView *column, u32 segment)
{
    return bsearch(&segment, column->odd_segments, column->odd_count, sizeof segment, compare_segments);
}
