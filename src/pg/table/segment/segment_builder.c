/* Encodes buffered rows into a segment's blob. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "pg/table/column/column_options.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/segment/segment_write.h"

typedef struct LargeValue {
    int column;
    uint32 position;
    Datum value; /* or its link */
} LargeValue;

SegmentBuilder *segment_builder_create(TupleDesc descriptor, MemoryContext parent)
{
    MemoryContext memory = AllocSetContextCreate(parent, "strata segment builder", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    SegmentBuilder *builder = palloc0(sizeof *builder + descriptor->natts * sizeof(ColumnBuilder));
    builder->memory = memory;
    builder->column_count = descriptor->natts;
    for (int i = 0; i < descriptor->natts; i++)
        column_builder_init(&builder->columns[i], TupleDescAttr(descriptor, i));
    MemoryContextSwitchTo(caller);
    return builder;
}

void segment_builder_free(SegmentBuilder *builder)
{
    MemoryContextDelete(builder->memory);
}

static void mark_present(RowMapBlock *map, uint32 place)
{
    map[place / BLOCK_ROWS].present[place % BLOCK_ROWS / 64] |= UINT64CONST(1) << place % 64;
}

static void note_offset(SegmentBuilder *builder, uint32 offset)
{
    if (builder->rows == 0)
        builder->first = offset;
    uint32 place = offset - builder->first;
    if (!builder->map && place != builder->rows) {
        builder->map = MemoryContextAllocZero(builder->memory, GROUP_BLOCKS * sizeof(RowMapBlock));
        for (uint32 earlier = 0; earlier < builder->rows; earlier++)
            mark_present(builder->map, earlier);
    }
    if (builder->map)
        mark_present(builder->map, place);
    builder->span = place + 1;
    builder->rows++;
}

/* Returns the size of its payload. */
static Size add_large_value(SegmentBuilder *builder, int column, Datum value)
{
    MemoryContext caller = MemoryContextSwitchTo(builder->memory);
    LargeValue *large = palloc(sizeof *large);
    bool linked = value_is_link(value);
    *large = (LargeValue){column, builder->columns[column].rows,
                          linked ? datum_of_link(link_of_datum(value))
                                 : PointerGetDatum(PG_DETOAST_DATUM_COPY(value))};
    builder->large_values = lappend(builder->large_values, large);
    MemoryContextSwitchTo(caller);

    varattrib_4b empty;
    SET_VARSIZE(&empty, VARHDRSZ);
    column_builder_add(&builder->columns[column], PointerGetDatum(&empty), false);
    return linked ? link_of_datum(value).size : VARSIZE(DatumGetPointer(large->value));
}

/* Returns the size of its payload. */
static inline Size add_value(SegmentBuilder *builder, int index, Datum value, bool is_null)
{
    ColumnBuilder *column = &builder->columns[index];
    return column->length < 0 && !is_null && value_is_large(value)
               ? add_large_value(builder, index, value)
               : column_builder_add(column, value, is_null);
}

void segment_builder_add(SegmentBuilder *builder, uint32 offset, TupleTableSlot *slot)
{
    Assert(offset < GROUP_ROWS && (builder->rows == 0 || offset >= builder->first + builder->span));
    Assert(slot->tts_tupleDescriptor->natts >= builder->column_count);

    slot_getallattrs(slot);
    for (int i = 0; i < builder->column_count; i++) {
        bool is_null = slot->tts_isnull[i] || TupleDescAttr(slot->tts_tupleDescriptor, i)->attisdropped;
        builder->bytes += VALUE_OVERHEAD + add_value(builder, i, slot->tts_values[i], is_null);
    }
    note_offset(builder, offset);
}

static bool may_have_large_value(const ColumnBuilder *column, const ColumnBatch *batch, uint32 first,
                                 uint32 count)
{
    if (column->length >= 0 || batch->datums || batch->plain.kind != CHUNK_BYTES)
        return column->length < 0 && batch->datums;
    u32 longest = 0;
    for (uint32 row = first; row < first + count; row++)
        longest = Max(longest, batch->plain.offsets[row + 1] - batch->plain.offsets[row]);
    return longest >= LARGE_VALUE_BYTES;
}

static Size add_column(SegmentBuilder *builder, int index, const ColumnBatch *batch, uint32 first,
                       uint32 count)
{
    ColumnBuilder *column = &builder->columns[index];
    if (!may_have_large_value(column, batch, first, count))
        return column_builder_add_batch(column, batch, first, count);
    Size size = 0;
    for (uint32 row = first; row < first + count; row++) {
        bool is_null;
        Datum value = column_batch_value(batch, column->form, column->length, row, &is_null);
        size += add_value(builder, index, value, is_null);
    }
    return size;
}

void segment_builder_add_batch(SegmentBuilder *builder, const ColumnBatch *columns, uint32 first,
                               uint32 count)
{
    Assert(!builder->map && builder->first + builder->rows + count <= GROUP_ROWS);

    for (int i = 0; i < builder->column_count; i++)
        builder->bytes += count * VALUE_OVERHEAD + add_column(builder, i, &columns[i], first, count);
    builder->rows += count;
    builder->span = builder->rows;
}

static void list_inserter(SegmentBuilder *builder, uint32 row, Inserter inserter)
{
    builder->inserter_codes[0][row] = inserter.xid;
    builder->inserter_codes[1][row] = inserter.cid;
}

void segment_builder_list_inserters(SegmentBuilder *builder)
{
    if (builder->inserter_codes[0])
        return;
    for (int i = 0; i < INSERTER_CHUNKS; i++)
        builder->inserter_codes[i] = MemoryContextAlloc(builder->memory, GROUP_ROWS * sizeof(i64));
    for (uint32 row = 0; row < builder->rows; row++)
        list_inserter(builder, row, builder->inserter);
}

void segment_builder_set_inserter(SegmentBuilder *builder, Inserter inserter)
{
    Assert(builder->rows > 0 && TransactionIdIsValid(inserter.xid));

    if (builder->rows == 1)
        builder->inserter = inserter;
    if (!builder->inserter_codes[0] && inserter.xid == builder->inserter.xid &&
        inserter.cid == builder->inserter.cid)
        return;
    segment_builder_list_inserters(builder);
    list_inserter(builder, builder->rows - 1, inserter);
}

static void count_map_rows(RowMapBlock *map, uint32 blocks)
{
    uint64 rows = 0;
    for (uint32 i = 0; i < blocks; i++) {
        map[i].rows_before = rows;
        rows += pg_popcount((const char *)map[i].present, sizeof map[i].present);
    }
}

/* `entry` comes in as the model's, and goes out as the new chunk's. */
static Chunk *encode_column(SegmentBuilder *builder, Relation relation, int index, ChunkEntry *entry)
{
    EncodeOptions options = column_options_get(relation, (AttrNumber)(index + 1));
    PackedLayout preferred = {.step = entry->step,
                              .approximation_bits = entry->approximation_bits,
                              .residual_bits = entry->residual_bits,
                              .tile_offsets = entry->tile_offsets};
    options.preferred = entry->packed ? &preferred : NULL;
    CHECK_FOR_INTERRUPTS();
    ColumnBuilder *column = &builder->columns[index];
    Chunk *chunk = column_builder_encode(column, &options);
    uint32 values = column->rows - chunk_summary(chunk)->nulls;
    *entry = segment_describe_chunk(chunk, column->form,
                                    column->length < 0 ? column->plain_size : values * column->length);
    return chunk;
}

uint64 segment_builder_measure(SegmentBuilder *builder, Relation relation, ChunkEntry *model)
{
    List *order = column_order_get(relation);
    uint64 size = sizeof(SegmentHeader) + builder->column_count * sizeof(ChunkEntry);
    for (int i = 0; i < builder->column_count; i++) {
        Chunk *chunk = encode_column(builder, relation, i, &model[i]);
        BlobPart annex = annex_make(TupleDescAttr(RelationGetDescr(relation), i), order, chunk, &model[i],
                                    (LinkedValues){0});
        size += model[i].size + annex.size;
        pfree(chunk);
        if (annex.bytes)
            pfree((void *)annex.bytes);
    }
    for (int i = 0; i < list_length(builder->large_values); i++)
        size += large_value_pages(((LargeValue *)list_nth(builder->large_values, i))->value) * PAGE_BODY_SIZE;
    return size;
}

/* No kernel reads these, so size alone picks the encoding. */
static Chunk *encode_smallest(const i64 *codes, uint32 rows)
{
    static const Encoding candidates[] = {ENCODING_PACKED, ENCODING_RUNS,     ENCODING_DELTA,
                                          ENCODING_SPARSE, ENCODING_OUTLIERS, ENCODING_DICTIONARY};
    ColumnValues values = {.kind = CHUNK_CODES, .rows = rows, .codes = codes};
    EncodeOptions best = {0};
    uint64 least = PG_UINT64_MAX;
    for (Size i = 0; i < lengthof(candidates) && least > CHUNK_HEADER_BYTES; i++) {
        EncodeOptions options = {.forced = true, .encoding = candidates[i]};
        uint64 size = chunk_estimate(&values, &options);
        if (size < least) {
            least = size;
            best = options;
        }
    }
    return adopt_chunk(chunk_encode(&values, &best));
}

/* Returns the links of each column, or NULL if the values were `optional` and the disk is full. */
static LinkedValues *write_large_values(const SegmentBuilder *builder, Relation relation, bool optional)
{
    LinkedValues *columns = palloc0(builder->column_count * sizeof *columns);
    for (int i = 0; i < list_length(builder->large_values); i++) {
        const LargeValue *large = list_nth(builder->large_values, i);
        LinkedValues *linked = &columns[large->column];
        ValueLink link = large_value_write(relation, large->value, optional);
        if (link.head == NO_PAGE)
            return NULL;
        if (!linked->values)
            linked->values = palloc(list_length(builder->large_values) * sizeof(LinkedValue));
        linked->values[linked->count++] = (LinkedValue){large->position, link};
    }
    return columns;
}

/* The entry is frozen. Its head is NO_PAGE if the blob was `optional` and the disk is full. */
static SegmentEntry write_rows(SegmentBuilder *builder, Relation relation, uint32 group, bool optional)
{
    Assert(builder->rows > 0);
    MemoryContext work = AllocSetContextCreate(builder->memory, "strata chunks", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    SegmentEntry entry = {.id = random_id(),
                          .first = builder->first,
                          .span = builder->span,
                          .rows = builder->rows,
                          .live_rows = builder->rows};
    segment_freeze(&entry, builder->inserter.xid);
    int count = builder->column_count;
    bool listed = builder->inserter_codes[0] != NULL;
    ChunkEntry *entries = palloc0((count + INSERTER_CHUNKS) * sizeof *entries);
    const Chunk **chunks = palloc((count + INSERTER_CHUNKS) * sizeof(Chunk *));
    count_map_rows(builder->map, segment_map_blocks(&entry));
    segment_find_model(relation, group, entries, count);
    for (int i = 0; i < count; i++)
        chunks[i] = encode_column(builder, relation, i, &entries[i]);
    for (int i = 0; listed && i < INSERTER_CHUNKS; i++) {
        chunks[count + i] = encode_smallest(builder->inserter_codes[i], builder->rows);
        entries[count + i] =
            segment_describe_chunk(chunks[count + i], FORM_OID, builder->rows * sizeof(uint32));
    }
    SegmentContents contents = {.header = {.columns = count,
                                           .inserters = listed ? INSERTERS_LISTED : INSERTERS_SAME,
                                           .cmin = builder->inserter.cid},
                                .map = builder->map,
                                .entries = entries,
                                .chunks = chunks,
                                .linked = write_large_values(builder, relation, optional)};
    entry.head = contents.linked ? segment_write_contents(relation, &entry, &contents, optional) : NO_PAGE;
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return entry;
}

SegmentEntry segment_builder_write(SegmentBuilder *builder, Relation relation, uint32 group,
                                   Inserter inserter)
{
    builder->inserter = inserter;

    SegmentEntry entry = write_rows(builder, relation, group, false);
    entry.xmin = inserter.xid;
    entry.cmin = inserter.cid;
    return entry;
}

bool segment_builder_seal(SegmentBuilder *builder, Relation relation, uint32 group, SegmentEntry *entry)
{
    Assert(TransactionIdIsValid(builder->inserter.xid));
    *entry = write_rows(builder, relation, group, true);
    return entry->head != NO_PAGE;
}

static TransactionId inserting_xid(Relation relation, uint32 group)
{
    Buffer buffer = group_lock(relation, group, BUFFER_LOCK_SHARE);
    TransactionId xid = group_inserting_xid(page_body(buffer));
    UnlockReleaseBuffer(buffer);
    return xid;
}

void segment_builder_append(SegmentBuilder *builder, Relation relation, uint32 group, TransactionId xmin,
                            CommandId cmin)
{
    bool frozen = xmin == FrozenTransactionId;
    if (!TransactionIdIsValid(builder->inserter.xid))
        builder->inserter = (Inserter){frozen ? inserting_xid(relation, group) : xmin, cmin};
    space_begin_write(relation);
    SegmentEntry entry = write_rows(builder, relation, group, false);
    if (!frozen) {
        entry.xmin = xmin;
        entry.cmin = cmin;
    }
    header_add_rows(relation, entry.rows);

    Buffer buffer = group_lock(relation, group, BUFFER_LOCK_EXCLUSIVE);
    const GroupHeader *header = page_body(buffer);
    if (header->next_offset != entry.first || header->segment_count == GROUP_MAX_SEGMENTS)
        elog(ERROR, "group %u of \"%s\" changed under its loader", group, RelationGetRelationName(relation));
    segment_link(relation, buffer, &entry, builder->bytes);
    space_end_write(relation);
}
