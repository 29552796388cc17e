/* Every member writes and links its own segments, under the leader's xid and command. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pg/load/target/segment_writer.h"
#include "pg/table/segment/sorted_load.h"

/* Over all tables. Arrays may hold as much again in reserve. */
#define MAX_PENDING_BYTES ((Size)128 << 20)

/* Leaves room for the values of fixed length, as any insert does. */
#define MAX_ROW_BYTES (MaxAllocSize - ((Size)1 << 20))

struct PendingSegment {
    SegmentWriter *writer;
    Relation relation;
    LoadedTable *table;
    SortedLoad *sorted;      /* takes all rows, if the table has an order */
    TupleTableSlot *slot;    /* for those that come as columns */
    SegmentBuilder *builder; /* NULL without rows */
    StringInfoData places;
};

struct SegmentWriter {
    MemoryContext memory;
    Crew *crew;
    RowOrigin origin;
    LoadedTable *tables;
    int table_count;
    int sorts;
    Size pending_bytes;
    PendingSegment pending[FLEXIBLE_ARRAY_MEMBER];
};

SegmentWriter *segment_writer_create(Crew *crew, LoadedTable *tables, int count, CommandId command)
{
    SegmentWriter *writer = palloc0(sizeof *writer + count * sizeof(PendingSegment));
    writer->memory = CurrentMemoryContext;
    writer->crew = crew;
    writer->origin = (RowOrigin){.xmin = GetCurrentTransactionId(), .cmin = command};
    writer->tables = tables;
    writer->table_count = count;
    return writer;
}

PendingSegment *segment_writer_open(SegmentWriter *writer, Relation relation)
{
    StaticAssertStmt(offsetof(LoadedTable, relid) == 0, "oid_cmp can compare them");

    LoadedTable *table =
        bsearch(&relation->rd_id, writer->tables, writer->table_count, sizeof *table, oid_cmp);
    if (!table)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("partition \"%s\" was attached during the load", RelationGetRelationName(relation)));

    PendingSegment *pending = &writer->pending[table - writer->tables];
    pending->writer = writer;
    pending->relation = relation;
    pending->table = table;

    MemoryContext caller = MemoryContextSwitchTo(writer->memory);
    pending->sorted = sorted_load_begin(relation, writer->origin, CurrentResourceOwner, writer->sorts);
    if (pending->sorted)
        pending->slot =
            MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(relation)), &TTSOpsVirtual);
    writer->sorts += pending->sorted != NULL;
    MemoryContextSwitchTo(caller);
    return pending;
}

/*
 * Counting early lets autovacuum know of the dead rows if the load fails. SERIALIZABLE's check follows the
 * change, as for any insert.
 */
static void count_inserts(SegmentWriter *writer)
{
    for (int i = 0; i < writer->table_count; i++) {
        uint64 rows = pg_atomic_exchange_u64(&writer->tables[i].rows, 0);
        if (rows == 0)
            continue;

        Relation relation = table_open(writer->tables[i].relid, NoLock);
        pgstat_count_heap_insert(relation, (PgStat_Counter)rows);
        CheckForSerializableConflictIn(relation, NULL, InvalidBlockNumber);
        table_close(relation, NoLock);
    }
}

static void note_segment(void *context, uint32 group, const SegmentEntry *entry, const uint64 *places)
{
    PendingSegment *pending = context;
    SegmentWriter *writer = pending->writer;
    SegmentNote note = {(int)(pending->table - writer->tables), group, *entry};
    if (pending->table->revisit) {
        crew_note(writer->crew, &note, sizeof note);
        crew_note(writer->crew, places, entry->rows * sizeof *places);
    }
    pg_atomic_fetch_add_u64(&pending->table->rows, entry->rows);
    if (writer->crew->member == 0)
        count_inserts(writer);
}

static void write_segment(PendingSegment *pending)
{
    SegmentWriter *writer = pending->writer;
    SegmentBuilder *builder = pending->builder;
    uint32 group;

    MemoryContext caller = MemoryContextSwitchTo(builder->memory);
    SegmentEntry entry = segment_import_rows(pending->relation, builder, writer->origin, &group);
    note_segment(pending, group, &entry, (const uint64 *)pending->places.data);
    MemoryContextSwitchTo(caller);
    writer->pending_bytes -= builder->bytes;
    segment_builder_free(builder);
    pending->builder = NULL;
}

static SegmentBuilder *builder_of(PendingSegment *pending)
{
    if (!pending->builder) {
        pending->builder =
            segment_builder_create(RelationGetDescr(pending->relation), pending->writer->memory);

        MemoryContext caller = MemoryContextSwitchTo(pending->builder->memory);
        initStringInfo(&pending->places);
        MemoryContextSwitchTo(caller);
    }
    return pending->builder;
}

static PendingSegment *largest_segment(SegmentWriter *writer)
{
    PendingSegment *largest = NULL;
    for (PendingSegment *pending = writer->pending; pending < writer->pending + writer->table_count;
         pending++)
        if (pending->builder && (!largest || pending->builder->bytes > largest->builder->bytes))
            largest = pending;
    return largest;
}

static void note_added(PendingSegment *pending, uint32 rows, Size bytes, uint64 place)
{
    SegmentWriter *writer = pending->writer;
    if (bytes > MAX_ROW_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a row of a strata table cannot exceed 1 GB"));
    for (uint64 next = place; pending->table->revisit && next < place + rows; next++)
        appendBinaryStringInfo(&pending->places, (const char *)&next, sizeof next);

    writer->pending_bytes += bytes;
    if (pending->builder->rows == GROUP_ROWS || pending->builder->bytes >= GROUP_MAX_BYTES)
        write_segment(pending);
    while (writer->pending_bytes > MAX_PENDING_BYTES)
        write_segment(largest_segment(writer));
}

void segment_writer_add_row(PendingSegment *pending, TupleTableSlot *slot, uint64 place)
{
    if (pending->sorted) {
        sorted_load_add(pending->sorted, pending->relation, slot, place);
        return;
    }
    SegmentBuilder *builder = builder_of(pending);
    Size before = builder->bytes;
    segment_builder_add(builder, builder->rows, slot);
    note_added(pending, 1, builder->bytes - before, place);
}

static void sort_batch(PendingSegment *pending, const ColumnBatch *columns, uint32 first, uint32 count,
                       uint64 place)
{
    TupleTableSlot *slot = pending->slot;
    TupleDesc descriptor = slot->tts_tupleDescriptor;
    ColumnForm *forms = palloc(descriptor->natts * sizeof *forms);
    for (int i = 0; i < descriptor->natts; i++)
        forms[i] = column_form_of(TupleDescAttr(descriptor, i));

    MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "strata row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    for (uint32 row = 0; row < count; row++) {
        ExecClearTuple(slot);
        for (int i = 0; i < descriptor->natts; i++)
            slot->tts_values[i] =
                column_batch_value(&columns[i], forms[i], TupleDescAttr(descriptor, i)->attlen, first + row,
                                   &slot->tts_isnull[i]);
        sorted_load_add(pending->sorted, pending->relation, ExecStoreVirtualTuple(slot), place + row);
        MemoryContextReset(memory);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    pfree(forms);
}

void segment_writer_add_batch(PendingSegment *pending, const ColumnBatch *columns, uint32 first, uint32 count,
                              Size row_bytes, uint64 place)
{
    if (pending->sorted) {
        sort_batch(pending, columns, first, count, place);
        return;
    }
    for (uint32 done = 0, step; done < count; done += step) {
        SegmentBuilder *builder = builder_of(pending);
        Size before = builder->bytes;

        step = Min(count - done, GROUP_ROWS - builder->rows);
        step = Min(step, (GROUP_MAX_BYTES - before) / Max(row_bytes, 1) + 1);
        segment_builder_add_batch(builder, columns, first + done, step);
        note_added(pending, step, builder->bytes - before, place + done);
    }
}

void segment_writer_flush(SegmentWriter *writer, double fullness)
{
    for (PendingSegment *pending = writer->pending; pending < writer->pending + writer->table_count;
         pending++)
        if (pending->builder && (pending->builder->rows >= fullness * GROUP_ROWS ||
                                 (double)pending->builder->bytes >= fullness * GROUP_MAX_BYTES))
            write_segment(pending);
}

void segment_writer_finish(SegmentWriter *writer)
{
    segment_writer_flush(writer, 0);
    for (PendingSegment *pending = writer->pending; pending < writer->pending + writer->table_count;
         pending++) {
        if (!pending->sorted)
            continue;
        sorted_load_write(pending->sorted, pending->relation, note_segment, pending);
        sorted_load_free(pending->sorted);
        pending->sorted = NULL;
    }
}

void segment_writer_await(SegmentWriter *writer)
{
    Assert(writer->crew->member == 0 && writer->pending_bytes == 0);

    while (crew_wait(writer->crew))
        count_inserts(writer);
    pg_memory_barrier();
    count_inserts(writer);
}
