/* Encodes buffered rows into a segment's blob. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "pg/table/column/column_options.h"
#include "pg/table/page/directory.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/segment/segment_write.h"
#include "pg/table/page/space.h"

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

void segment_builder_add(SegmentBuilder *builder, uint32 offset, TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    for (int i = 0; i < builder->column_count; i++) {
        bool is_null = slot->tts_isnull[i] || TupleDescAttr(slot->tts_tupleDescriptor, i)->attisdropped;
        builder->bytes +=
            VALUE_OVERHEAD + column_builder_add(&builder->columns[i], slot->tts_values[i], is_null);
    }
    note_offset(builder, offset);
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
    uint64 size = sizeof(uint64) + builder->column_count * sizeof(ChunkEntry);
    for (int i = 0; i < builder->column_count; i++) {
        pfree(encode_column(builder, relation, i, &model[i]));
        size += model[i].size;
    }
    return size;
}

SegmentEntry segment_builder_write(SegmentBuilder *builder, Relation relation, uint32 group)
{
    MemoryContext work = AllocSetContextCreate(builder->memory, "strata chunks", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    SegmentEntry entry = {.id = random_id(),
                          .first = builder->first,
                          .span = builder->span,
                          .rows = builder->rows,
                          .live_rows = builder->rows};
    int count = builder->column_count;
    ChunkEntry *entries = palloc0(count * sizeof *entries);
    const Chunk **chunks = palloc(count * sizeof(Chunk *));
    count_map_rows(builder->map, segment_map_blocks(&entry));
    segment_find_model(relation, group, entries, count);
    for (int i = 0; i < count; i++)
        chunks[i] = encode_column(builder, relation, i, &entries[i]);
    entry.head = segment_write_blob(relation, &entry, builder->map, entries, chunks, count);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return entry;
}

void segment_builder_append(SegmentBuilder *builder, Relation relation, uint32 group, TransactionId xmin,
                            CommandId cmin)
{
    space_begin_write(relation);
    SegmentEntry entry = segment_builder_write(builder, relation, group);
    entry.xmin = xmin;
    entry.cmin = cmin;
    header_add_rows(relation, entry.rows);

    Buffer buffer = group_lock(relation, group, BUFFER_LOCK_EXCLUSIVE);
    const GroupHeader *header = page_body(buffer);
    if (header->next_offset != entry.first || header->segment_count == GROUP_MAX_SEGMENTS)
        elog(ERROR, "group %u of \"%s\" changed under its loader", group, RelationGetRelationName(relation));
    segment_link(relation, buffer, &entry, builder->bytes);
    space_end_write(relation);
}
