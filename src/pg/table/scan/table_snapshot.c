/* Hands the engine its chunks: stored ones as they are, and the others encoded on demand. */
#include "postgres.h"

#include <xxhash.h>

#include "access/htup_details.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/pg_type.h"
#include "pg/table/column/column_builder.h"
#include "pg/table/column/column_type.h"
#include "pg/table/page/access_method.h"
#include "pg/table/scan/range_filter.h"
#include "pg/table/scan/segment_list.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/loader.h"
#include "pg/table/segment/open_segment.h"

/* Less is not worth opening a file for. */
#define MIN_PLACED_BYTES (2 * PAGE_BODY_SIZE)

#define SAMPLED_SEGMENTS 8

struct TableSnapshot {
    Relation relation;
    const SegmentList *list;
    MemoryContext memory;
    BufferAccessStrategy strategy;
};

TableSnapshot *table_snapshot_take(Relation relation, Snapshot snapshot)
{
    Assert(relation_is_strata(relation) && IsMVCCSnapshot(snapshot));
    loader_flush(relation);
    PredicateLockRelation(relation, snapshot);
    pgstat_count_heap_scan(relation);
    TableSnapshot *table = palloc0(sizeof *table);
    table->relation = relation;
    table->memory = CurrentMemoryContext;
    table->list = segment_list_get(relation, snapshot);
    return table;
}

static bool is_ruled_out(const TableSnapshot *table, uint32 index, const ColumnRange *ranges, int count)
{
    const SegmentSource *source = &table->list->sources[index];
    if (source->tail_rows)
        return false;
    Segment segment = segment_open(table->relation, &source->entry);
    return range_filter_rules_out(&segment, ranges, count);
}

/* Whether a chunk with an annex rules the segment out. */
static bool needs_annex(const TableSnapshot *table, uint32 index, const ColumnRange *ranges, int count)
{
    const SegmentSource *source = &table->list->sources[index];
    if (source->tail_rows)
        return false;
    Segment segment = segment_open(table->relation, &source->entry);
    ChunkEntry chunk;
    for (const ColumnRange *range = ranges; range < ranges + count; range++)
        if (segment_chunk_entry(&segment, range->attnum - 1, &chunk) && chunk.annex == ANNEX_FOR_SKIPPING &&
            range_filter_rules_out(&segment, range, 1))
            return true;
    return false;
}

/* A sample decides, so that a filter that skips little costs no work for each segment. */
uint32 table_snapshot_narrow(TableSnapshot *table, const ColumnRange *ranges, int count)
{
    uint32 all = table->list->count, sampled = count > 0 ? Min(all, SAMPLED_SEGMENTS) : 0, hits = 0;
    for (uint32 i = 0; i < sampled; i++)
        hits += needs_annex(table, (uint64)i * all / sampled, ranges, count);
    if (hits == 0 || hits < sampled / 2)
        return 0;

    bool *kept = palloc(all * sizeof *kept);
    for (uint32 i = 0; i < all; i++)
        kept[i] = !is_ruled_out(table, i, ranges, count);
    table->list = segment_list_select(table->list, kept);
    return all - table->list->count;
}

Id128 table_snapshot_version(const TableSnapshot *table)
{
    return table->list->version;
}

const VisibleSegment *table_snapshot_segments(const TableSnapshot *table, uint32 *count)
{
    *count = table->list->count;
    return table->list->segments;
}

static bool holds_tids(Relation relation, AttrNumber attnum)
{
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), attnum - 1);
    return attribute->attlen == sizeof(ItemPointerData) && column_class_of(attribute->atttypid) == COLUMN_TID;
}

static Chunk *encode_codes(const i64 *codes, const bool *nulls, uint32 rows)
{
    ColumnValues values = {.kind = CHUNK_CODES, .rows = rows, .nulls = nulls, .codes = codes};
    return adopt_chunk(chunk_encode(&values, &(EncodeOptions){.forced = true, .encoding = ENCODING_PACKED}));
}

static Chunk *encode_stored_tids(const ColumnBuilder *column)
{
    i64 *codes = palloc0(column->rows * sizeof *codes);
    for (uint32 row = 0; row < column->rows; row++) {
        ItemPointerData tid;
        if (!column->nulls[row])
            codes[row] = tid_code(memcpy(&tid, column->bytes + column->offsets[row], sizeof tid));
    }
    Chunk *chunk = encode_codes(codes, column->nulls, column->rows);
    pfree(codes);
    return chunk;
}

static Chunk *encode_system_column(TableSnapshot *table, uint32 index, AttrNumber attnum)
{
    const SegmentSource *source = &table->list->sources[index];
    uint32 rows = table->list->segments[index].rows;
    RowMapBlock *map = source->tail_rows ? NULL : segment_load_map(table->relation, &source->entry);
    i64 *codes = palloc(rows * sizeof *codes);
    for (uint32 row = 0, place = 0; row < rows; row++, place++) {
        while (map && !map_has_row(map, place))
            place++;
        ItemPointerData tid = row_tid(row_number(
            source->group, source->tail_rows ? source->tail_rows[row].offset : source->entry.first + place));
        codes[row] = attnum == TableOidAttributeNumber ? RelationGetRelid(table->relation) : tid_code(&tid);
    }
    Chunk *chunk = encode_codes(codes, NULL, rows);
    pfree(codes);
    if (map)
        pfree(map);
    return chunk;
}

static void gather_tail_values(ColumnBuilder *column, Relation relation, const SegmentSource *source,
                               uint32 rows, AttrNumber attnum)
{
    for (const GroupRow *row = source->tail_rows; row < source->tail_rows + rows; row++) {
        bool is_null;
        HeapTupleData tuple =
            tail_read(relation, row_number(source->group, row->offset), group_row_item(row));
        Datum value = heap_getattr(&tuple, attnum, RelationGetDescr(relation), &is_null);
        if (!is_null && column->length < 0 && value_is_link(value))
            value = large_value_read(relation, link_of_datum(value));
        column_builder_add(column, value, is_null);
        pfree(tuple.t_data);
    }
}

/* For a column that the segment lacks, has large values in, or holds in the form of a type that it no longer
 * has. */
static void gather_segment_values(ColumnBuilder *column, Relation relation, const SegmentEntry *entry,
                                  AttrNumber attnum)
{
    OpenSegment *open =
        open_segment_create(RelationGetDescr(relation), segment_open(relation, entry), CurrentMemoryContext);
    open_segment_expect_order(open, true);
    for (uint32 position = 0; position < entry->rows; position++) {
        bool is_null;
        Datum value = open_segment_value(open, attnum - 1, position, &is_null);
        column_builder_add(column, value, is_null);
    }
}

static Chunk *encode_on_demand(TableSnapshot *table, uint32 index, AttrNumber attnum)
{
    const SegmentSource *source = &table->list->sources[index];
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata chunk", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    ColumnBuilder column;
    column_builder_init(&column, TupleDescAttr(RelationGetDescr(table->relation), attnum - 1));
    if (source->tail_rows)
        gather_tail_values(&column, table->relation, source, table->list->segments[index].rows, attnum);
    else
        gather_segment_values(&column, table->relation, &source->entry, attnum);
    MemoryContextSwitchTo(caller);
    Chunk *chunk = holds_tids(table->relation, attnum) ? encode_stored_tids(&column)
                                                       : column_builder_encode(&column, &(EncodeOptions){0});
    MemoryContextDelete(work);
    return chunk;
}

/* The engine keeps what it is sent, so even a small table stays out of shared buffers but for a ring. */
static BufferAccessStrategy read_strategy(TableSnapshot *table)
{
    if (!table->strategy) {
        MemoryContext caller = MemoryContextSwitchTo(table->memory);
        table->strategy = GetAccessStrategy(BAS_BULKREAD);
        MemoryContextSwitchTo(caller);
    }
    return table->strategy;
}

/* False if the chunk must be encoded on demand. */
static bool find_stored(const TableSnapshot *table, uint32 index, AttrNumber attnum, Segment *segment,
                        ChunkEntry *stored)
{
    const SegmentSource *source = &table->list->sources[index];
    if (source->tail_rows || attnum < 0 || holds_tids(table->relation, attnum))
        return false;
    *segment = segment_open(table->relation, &source->entry);
    return segment_chunk_entry(segment, attnum - 1, stored) && stored->annex != ANNEX_WITH_LINKS &&
           stored->form == column_form_of(TupleDescAttr(RelationGetDescr(table->relation), attnum - 1));
}

static bool place_chunk(const Segment *segment, const ChunkEntry *stored, ChunkPlace *place)
{
    *place = (ChunkPlace){.size = stored->size, .checksum = stored->checksum};
    if (stored->size < MIN_PLACED_BYTES || !blob_locate(&segment->blob, stored->start, stored->size, place))
        return false;
    for (uint64 page = 0; page < stored->size / PAGE_BODY_SIZE; page++)
        pgstat_count_buffer_read(segment->blob.relation);
    return true;
}

bool table_snapshot_chunk(TableSnapshot *table, uint32 index, AttrNumber attnum, ChunkPlace *place,
                          ChunkRoom room, void *context)
{
    Assert(index < table->list->count && attnum <= RelationGetNumberOfAttributes(table->relation));
    Segment segment;
    ChunkEntry stored;
    if (find_stored(table, index, attnum, &segment, &stored)) {
        if (place && place_chunk(&segment, &stored, place))
            return true;
        segment.blob.strategy = read_strategy(table);
        void *out = room(context, stored.size);
        if (out)
            blob_read(&segment.blob, stored.start, stored.size, out);
        return false;
    }
    Chunk *chunk = (attnum < 0 ? encode_system_column : encode_on_demand)(table, index, attnum);
    void *out = room(context, chunk_size(chunk));
    if (out)
        memcpy(out, chunk, chunk_size(chunk));
    pfree(chunk);
    return false;
}

/* A tail piece's id covers only its tuples' bytes, so the types that lay those out count too. */
uint64 column_cache_key(Relation relation, AttrNumber attnum)
{
    Assert(attnum != 0 && attnum <= RelationGetNumberOfAttributes(relation));
    if (attnum < 0)
        return XXH3_64bits_withSeed(&attnum, sizeof attnum, RelationGetRelid(relation));
    TupleDesc descriptor = RelationGetDescr(relation);
    Form_pg_attribute attribute = TupleDescAttr(descriptor, attnum - 1);
    int16 layouts[MaxHeapAttributeNumber][2];
    for (int i = 0; i < attnum; i++) {
        layouts[i][0] = TupleDescAttr(descriptor, i)->attlen;
        layouts[i][1] = (int16)TupleDescAttr(descriptor, i)->attalign;
    }
    uint64 key = XXH3_64bits_withSeed(layouts, attnum * sizeof *layouts, column_form_of(attribute));
    bool is_null;
    Datum missing = getmissingattr(descriptor, attnum, &is_null);
    if (is_null)
        return key;
    if (attribute->attbyval)
        return XXH3_64bits_withSeed(&missing, sizeof missing, key);
    const char *bytes = DatumGetPointer(missing);
    return XXH3_64bits_withSeed(bytes, attribute->attlen < 0 ? VARSIZE_ANY(bytes) : (Size)attribute->attlen,
                                key);
}
