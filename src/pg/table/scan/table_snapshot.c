/* Hands the engine its chunks: stored ones as they are, and the others encoded on demand. */
#include "postgres.h"

#include <xxhash.h>

#include "access/htup_details.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/segment/loader.h"
#include "pg/table/scan/segment_list.h"
#include "pg/table/segment/segment_reader.h"

/* Less is not worth opening a file for. */
#define MIN_PLACED_BYTES (2 * PAGE_BODY_SIZE)

struct TableSnapshot {
    Relation relation;
    const SegmentList *list;
    MemoryContext memory;
    BufferAccessStrategy strategy;
};

TableSnapshot *table_snapshot_take(Relation relation, Snapshot snapshot)
{
    loader_flush(relation);
    PredicateLockRelation(relation, snapshot);
    pgstat_count_heap_scan(relation);
    TableSnapshot *table = palloc0(sizeof *table);
    table->relation = relation;
    table->memory = CurrentMemoryContext;
    table->list = segment_list_get(relation, snapshot);
    return table;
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

static void gather_tail_values(ColumnBuilder *column, Relation relation, const SegmentSource *source,
                               uint32 rows, AttrNumber attnum)
{
    for (const GroupRow *row = source->tail_rows; row < source->tail_rows + rows; row++) {
        bool is_null;
        HeapTupleData tuple =
            tail_read(relation, row_number(source->group, row->offset), group_row_item(row));
        Datum value = heap_getattr(&tuple, attnum, RelationGetDescr(relation), &is_null);
        column_builder_add(column, value, is_null);
        pfree(tuple.t_data);
    }
}

/* For a column that the segment lacks, or holds in the form of a type that it no longer has. */
static void gather_segment_values(ColumnBuilder *column, Relation relation, const SegmentEntry *entry,
                                  AttrNumber attnum)
{
    SegmentReader *reader = segment_reader_create(RelationGetDescr(relation), CurrentMemoryContext);
    segment_reader_seek(reader, relation, entry, true);
    for (uint32 position = 0; position < entry->rows; position++) {
        bool is_null;
        Datum value = segment_reader_value(reader, attnum - 1, position, &is_null);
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
    Chunk *chunk = column_builder_encode(&column, &(EncodeOptions){0});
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
    if (source->tail_rows)
        return false;
    *segment = segment_open(table->relation, &source->entry);
    return segment_chunk_entry(segment, attnum - 1, stored) &&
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
    Chunk *chunk = encode_on_demand(table, index, attnum);
    void *out = room(context, chunk_size(chunk));
    if (out)
        memcpy(out, chunk, chunk_size(chunk));
    pfree(chunk);
    return false;
}

/* A tail piece's id covers only its tuples' bytes, so the types that lay those out count too. */
uint64 column_cache_key(Relation relation, AttrNumber attnum)
{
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
