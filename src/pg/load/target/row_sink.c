/* A run of rows for one leaf is stored together where nothing can tell, since a heap then logs whole pages.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "foreign/fdwapi.h"

#include "pg/load/target/row_sink.h"

#define BUFFERED_ROWS 1000
#define BUFFERED_BYTES (64 << 10)

struct RowSink {
    Insertion *insertion;
    Place *place;
    BulkInsertState bulk;
    ResultRelInfo *last_leaf;
    bool buffers; /* then the table is not partitioned */
    int rows;
    Size bytes;
    TupleTableSlot *slots[BUFFERED_ROWS];
    uint64 places[BUFFERED_ROWS];
};

static bool fires_before(const ResultRelInfo *leaf)
{
    return leaf->ri_TrigDesc && leaf->ri_TrigDesc->trig_insert_before_row;
}

static bool fires_instead(const ResultRelInfo *leaf)
{
    return leaf->ri_TrigDesc && leaf->ri_TrigDesc->trig_insert_instead_row;
}

RowSink *row_sink_create(Insertion *insertion, Place *place, bool may_buffer)
{
    RowSink *sink = palloc0(sizeof *sink);
    sink->insertion = insertion;
    sink->place = place;
    sink->bulk = GetBulkInsertState();
    sink->buffers =
        may_buffer && insertion->table->rd_rel->relkind == RELKIND_RELATION && !fires_before(insertion->root);
    return sink;
}

static void store_buffered(RowSink *sink)
{
    Insertion *insertion = sink->insertion;
    Place reading = *sink->place;
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(insertion->estate));

    table_multi_insert(insertion->table, sink->slots, sink->rows, insertion->command, 0, sink->bulk);
    MemoryContextSwitchTo(caller);
    for (int i = 0; i < sink->rows; i++) {
        place_unpack(sink->place, sink->places[i]);
        insertion_finish_row(insertion, insertion->root, sink->slots[i]);
        ExecClearTuple(sink->slots[i]);
    }
    *sink->place = reading;
    sink->rows = 0;
    sink->bytes = 0;
}

static void buffer_row(RowSink *sink, TupleTableSlot *slot)
{
    TupleTableSlot **copy = &sink->slots[sink->rows];
    if (!*copy)
        *copy = table_slot_create(sink->insertion->table, &sink->insertion->estate->es_tupleTable);
    ExecCopySlot(*copy, slot);
    sink->places[sink->rows++] = place_pack(sink->place);
    sink->bytes += heap_compute_data_size(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
    if (sink->rows == BUFFERED_ROWS || sink->bytes >= BUFFERED_BYTES)
        store_buffered(sink);
}

static bool store_row(RowSink *sink, ResultRelInfo *leaf, TupleTableSlot *slot)
{
    Insertion *insertion = sink->insertion;
    if (leaf->ri_FdwRoutine) {
        slot = leaf->ri_FdwRoutine->ExecForeignInsert(insertion->estate, leaf, slot, NULL);
        if (!slot)
            return false;
        slot->tts_tableOid = RelationGetRelid(leaf->ri_RelationDesc);
    } else {
        if (leaf != sink->last_leaf)
            ReleaseBulkInsertStatePin(sink->bulk);
        sink->last_leaf = leaf;
        table_tuple_insert(leaf->ri_RelationDesc, slot, insertion->command, 0, sink->bulk);
    }
    insertion_finish_row(insertion, leaf, slot);
    return true;
}

bool row_sink_put(RowSink *sink, TupleTableSlot *slot)
{
    Insertion *insertion = sink->insertion;
    TransitionCaptureState *transition = insertion->modify->mt_transition_capture;
    ResultRelInfo *leaf = insertion_route(insertion, slot);

    if (transition && insertion->routing)
        transition->tcs_original_insert_tuple = fires_before(leaf) ? NULL : slot;
    slot = insertion_convert(insertion, leaf, slot);
    if (fires_before(leaf) && !ExecBRInsertTriggers(insertion->estate, leaf, slot))
        return false;
    if (fires_instead(leaf)) {
        ExecIRInsertTriggers(insertion->estate, leaf, slot);
        return true;
    }

    insertion_check_row(insertion, leaf, slot);
    if (!sink->buffers)
        return store_row(sink, leaf, slot);
    buffer_row(sink, slot);
    return true;
}

void row_sink_end(RowSink *sink)
{
    if (sink->rows > 0)
        store_buffered(sink);
    FreeBulkInsertState(sink->bulk);
    if (sink->insertion->table->rd_tableam)
        table_finish_bulk_insert(sink->insertion->table, 0);
}
