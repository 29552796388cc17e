/* Compares ranges with chunks' bounds first, and with their codes only where the bounds cannot decide. */
#include "postgres.h"

#include "pg/table/column/column_form.h"
#include "pg/table/scan/range_filter.h"
#include "pg/table/segment/annex.h"
#include "pg/table/segment/segment.h"

typedef enum Overlap {
    OVERLAP_NONE,
    OVERLAP_SOME,
    OVERLAP_ALL, /* or unknown: nothing can be ruled out */
} Overlap;

/* A range in one chunk's own codes. */
typedef struct ChunkRange {
    ChunkEntry chunk;
    i128 min;
    i128 max;
} ChunkRange;

/* Gives the nearest code on the range's side of the bound: `inward` is 1 for a lower bound, -1 for
 * an upper. */
static i128 rescale_bound(i64 bound, int from, int to, int inward)
{
    i128 code;
    if (bound == (inward > 0 ? I64_MIN : I64_MAX))
        return bound;
    if (to >= from)
        return __builtin_mul_overflow(bound, decimal_power(to - from), &code)
                   ? (bound < 0 ? I128_MIN : I128_MAX)
                   : code;
    i128 divisor = decimal_power(Min(from - to, CHUNK_MAX_SCALE));
    return bound / divisor + (bound % divisor * inward > 0 ? inward : 0);
}

static Overlap compare_with_chunk(const Segment *segment, const ColumnRange *range, ChunkRange *out)
{
    const ChunkEntry *chunk = &out->chunk;
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(segment->blob.relation), range->attnum - 1);
    if (column_range_is_text(range) || !segment_chunk_entry(segment, range->attnum - 1, &out->chunk) ||
        chunk->kind != CHUNK_CODES || chunk->form != column_form_of(attribute))
        return OVERLAP_ALL;
    out->min = rescale_bound(range->min, range->scale, chunk->scale, 1);
    out->max = rescale_bound(range->max, range->scale, chunk->scale, -1);
    if (chunk->nulls == segment->entry.rows || out->min > out->max || out->min > chunk->max ||
        out->max < chunk->min)
        return OVERLAP_NONE;
    return out->min <= chunk->min && out->max >= chunk->max && chunk->nulls == 0 ? OVERLAP_ALL : OVERLAP_SOME;
}

static void narrow_mask(const Segment *segment, const ChunkRange *range, u32 *mask)
{
    Chunk *chunk = segment_open_chunk(segment, &range->chunk);
    ChunkReader reader = chunk_reader(chunk, chunk);
    u64 min = (u64)Max(range->min, range->chunk.min), width = (u64)Min(range->max, range->chunk.max) - min;
    for (u32 tile = 0; tile < tiles_for(segment->entry.rows); tile++) {
        i64 codes[TILE_ROWS];
        u32 inside[TILE_LANES] = {0};
        codes_decode_tile(&reader.codes, tile, codes);
        for (u32 slot = 0; slot < TILE_SLOTS; slot++)
            for (u32 lane = 0; lane < TILE_LANES; lane++)
                inside[lane] |= (u32)((u64)codes[slot * TILE_LANES + lane] - min <= width) << slot;
        for (u32 lane = 0, word = tile * TILE_LANES; lane < TILE_LANES; lane++, word++)
            mask[word] &= inside[lane] & ~(reader.nulls ? reader.nulls[word] : 0);
    }
    pfree(chunk);
}

void column_range_set_text(ColumnRange *range, const char *bytes, Size size, bool as_min, bool as_max)
{
    range->has_text_min = as_min;
    range->has_text_max = as_max;
    range->text_min = range->text_max = text_bound_of(bytes, size);
    range->text_hash = as_min && as_max ? annex_hash_bytes(bytes, size) : 0;
}

static bool strings_are_ruled_out(const Segment *segment, const ColumnRange *range)
{
    ChunkEntry chunk;
    if (!segment_chunk_entry(segment, range->attnum - 1, &chunk) || chunk.form != FORM_BYTES)
        return false;
    ChunkAnnex annex = annex_read(segment, &chunk);
    if (!annex.has_bounds)
        return chunk.nulls == segment->entry.rows;
    return (range->has_text_min && text_bound_compare(&range->text_min, &annex.max) > 0) ||
           (range->has_text_max && text_bound_compare(&range->text_max, &annex.min) < 0) ||
           (range->text_hash != 0 && !annex_may_hold(segment, &chunk, &annex, range->text_hash));
}

static bool codes_are_ruled_out(const Segment *segment, const ColumnRange *range)
{
    ChunkRange own;
    Overlap overlap = compare_with_chunk(segment, range, &own);
    if (overlap != OVERLAP_SOME || own.min != own.max)
        return overlap == OVERLAP_NONE;
    ChunkAnnex annex = annex_read(segment, &own.chunk);
    return !annex_may_hold(segment, &own.chunk, &annex, annex_hash_code((i64)own.min));
}

bool range_filter_rules_out(const Segment *segment, const ColumnRange *ranges, int count)
{
    for (const ColumnRange *range = ranges; range < ranges + count; range++)
        if (column_range_is_text(range) ? strings_are_ruled_out(segment, range)
                                        : codes_are_ruled_out(segment, range))
            return true;
    return false;
}

static void filter_rows(const Segment *segment, const ColumnRange *ranges, int count, SegmentRows *rows)
{
    ChunkRange range;
    for (int i = 0; i < count && rows->count > 0; i++) {
        if (compare_with_chunk(segment, &ranges[i], &range) != OVERLAP_SOME)
            continue;
        if (!rows->mask)
            rows->mask = mask_create_full(segment->entry.rows);
        narrow_mask(segment, &range, rows->mask);
        rows->count = mask_count(rows->mask, segment->entry.rows);
    }
}

void range_filter_apply(VisibleGroup *group, const ColumnRange *ranges, int count, ScanCounters *counters)
{
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        SegmentRows *rows = &group->segments[i];
        uint32 visible = rows->count;
        if (visible > 0 && count > 0) {
            Segment segment = segment_open(group->relation, &group->page.segments[i]);
            if (range_filter_rules_out(&segment, ranges, count)) {
                rows->count = 0;
                counters->segments_skipped++;
                continue;
            }
            segment.blob.strategy = blob_bulk_read_strategy(group->relation);
            filter_rows(&segment, ranges, count, rows);
        }
        counters->segments_read += visible > 0;
        counters->rows_skipped += visible - rows->count;
    }
}
