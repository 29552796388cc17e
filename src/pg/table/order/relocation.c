/*
 * A step writes the new segment, then marks each old row as updated into it, and then indexes the copies. The
 * copy of a row that could not be marked is dead from the start.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/order/relocation.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/row.h"
#include "pg/table/row/row_batch.h"
#include "pg/table/row/slot.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/row_sorter.h"
#include "pg/table/segment/segment_import.h"

struct Relocation {
    MemoryContext memory;
    Id128 table_id;
    int columns;
    Tuplestorestate *rows;
    TupleTableSlot *slot;
};

typedef struct Move {
    RowNumber old;
    uint32 position; /* in the new segment */
} Move;

Relocation *relocation_create(void)
{
    Relocation *relocation = palloc0(sizeof *relocation);
    relocation->memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata relocation", ALLOCSET_DEFAULT_SIZES);
    return relocation;
}

static void forget_rows(Relocation *relocation)
{
    if (relocation->rows)
        tuplestore_end(relocation->rows);
    relocation->rows = NULL;
    MemoryContextReset(relocation->memory);
}

void relocation_end(Relocation *relocation)
{
    forget_rows(relocation);
    MemoryContextDelete(relocation->memory);
}

static void put_span(RowSorter *sorter, Relation relation, const RowSpan *span, Snapshot snapshot,
                     TupleTableSlot *slot)
{
    VisibleGroup *group = visible_group_load(relation, span->group, snapshot, false);
    GroupRow *rows = palloc((span->end - span->first) * sizeof *rows);
    uint32 count = group ? visible_group_list(group, span->first, span->end, rows) : 0;
    for (const GroupRow *row = rows; row < rows + count; row++) {
        CHECK_FOR_INTERRUPTS();
        RowSource source = {row_number(span->group, row->offset)};
        visible_group_store(group, row, NULL, true, slot);
        if (slot_inserter(slot, &source.inserter))
            row_sorter_put(sorter, relation, slot, source);
    }
}

/* A sort's files end with the transaction, so its rows go to a store whose file does not. */
void relocation_sort(Relocation *relocation, Relation relation, const List *order, const List *spans,
                     Snapshot snapshot)
{
    forget_rows(relocation);
    RowSorter *sorter = row_sorter_begin(relation, order, maintenance_work_mem);
    TupleTableSlot *slot = table_slot_create(relation, NULL);
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    slot_keep_links(slot);
    for (int i = 0; i < list_length(spans); i++) {
        put_span(sorter, relation, list_nth(spans, i), snapshot, slot);
        MemoryContextReset(work);
    }
    ExecDropSingleTupleTableSlot(slot);

    MemoryContextSwitchTo(relocation->memory);
    relocation->table_id = header_read(relation).table_id;
    relocation->columns = RelationGetNumberOfAttributes(relation);
    relocation->slot =
        MakeSingleTupleTableSlot(CreateTupleDescCopy(row_sorter_descriptor(sorter)), &TTSOpsMinimalTuple);
    relocation->rows = tuplestore_begin_heap(false, true, work_mem);
    MemoryContextSwitchTo(caller);
    while ((slot = row_sorter_next(sorter))) {
        CHECK_FOR_INTERRUPTS();
        tuplestore_puttupleslot(relocation->rows, slot);
    }
    row_sorter_end(sorter);
}

/* The snapshot then keeps the row from being removed, and its large values with it. */
static bool is_still_there(Relation relation, RowNumber number, Snapshot snapshot)
{
    Row row;
    return row_find(relation, number, &row) && state_is_visible(&row.state, snapshot);
}

static void gather_rows(Relocation *relocation, Relation relation, Snapshot snapshot, SegmentBuilder *builder,
                        Move *moves)
{
    segment_builder_list_inserters(builder);
    while (!segment_builder_is_full(builder) &&
           tuplestore_gettupleslot(relocation->rows, true, false, relocation->slot)) {
        CHECK_FOR_INTERRUPTS();
        RowSource source = row_source_of(relocation->slot);
        if (!is_still_there(relation, source.number, snapshot))
            continue;
        moves[builder->rows] = (Move){source.number, builder->rows};
        segment_builder_add(builder, builder->rows, relocation->slot);
        segment_builder_set_inserter(builder, source.inserter);
    }
    ExecClearTuple(relocation->slot);
}

static int compare_old_rows(const void *a, const void *b)
{
    RowNumber left = ((const Move *)a)->old, right = ((const Move *)b)->old;
    return (left > right) - (left < right);
}

/* Returns a flag for each position: whether the row stays where it was. `first` is the new segment's first
 * row. */
static bool *mark_old_rows(Relation relation, Move *moves, uint32 count, RowNumber first)
{
    RowNumber *rows = palloc(count * sizeof *rows), *successors = palloc(count * sizeof *successors);
    bool *stays = palloc0(count * sizeof *stays);
    qsort(moves, count, sizeof *moves, compare_old_rows);
    for (uint32 i = 0; i < count; i++) {
        rows[i] = moves[i].old;
        successors[i] = first + moves[i].position;
    }
    for (uint32 done = 0; done < count; done++) {
        done += row_batch_mark(&(RowBatch){relation, RELOCATING_COMMAND, MultiXactStatusNoKeyUpdate,
                                           rows + done, successors + done, count - done});
        if (done < count) {
            stays[moves[done].position] = true;
            row_kill(relation, successors[done]);
        }
    }
    return stays;
}

/* The keys were unique before, unless the index is still being built. */
static void index_row(Relation relation, Relation index, IndexInfo *info, TupleTableSlot *slot,
                      EState *executor)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    if (info->ii_Predicate && !info->ii_PredicateState)
        info->ii_PredicateState = ExecPrepareQual(info->ii_Predicate, executor);
    if (!info->ii_ReadyForInserts || !ExecQual(info->ii_PredicateState, GetPerTupleExprContext(executor)))
        return;
    FormIndexDatum(info, slot, executor, values, nulls);
    bool checks = info->ii_Unique && !index->rd_index->indisvalid;
    index_insert(index, values, nulls, &slot->tts_tid, relation, checks ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO,
                 false, info);
}

static void index_segment(Relation relation, uint32 group, const SegmentEntry *entry, const bool *stays)
{
    EState *executor = CreateExecutorState();
    ResultRelInfo *target = makeNode(ResultRelInfo);
    TupleTableSlot *slot = table_slot_create(relation, NULL);
    InitResultRelInfo(target, relation, 0, NULL, 0);
    ExecOpenIndices(target, false);
    GetPerTupleExprContext(executor)->ecxt_scantuple = slot;
    for (uint32 position = 0; position < entry->rows && target->ri_NumIndices > 0; position++) {
        CHECK_FOR_INTERRUPTS();
        slot_store_segment_row(slot, relation, row_number(group, entry->first + position), entry, position,
                               (ReadPattern){.in_order = true});
        for (int i = 0; i < target->ri_NumIndices && !stays[position]; i++)
            index_row(relation, target->ri_IndexRelationDescs[i], target->ri_IndexRelationInfo[i], slot,
                      executor);
        ResetPerTupleExprContext(executor);
    }
    ExecCloseIndices(target);
    ExecDropSingleTupleTableSlot(slot);
    FreeExecutorState(executor);
}

bool relocation_step(Relocation *relocation, Relation relation, Snapshot snapshot, uint64 *held)
{
    if (!id_equal(relocation->table_id, header_read(relation).table_id) ||
        relocation->columns != RelationGetNumberOfAttributes(relation))
        return false;
    Move *moves = palloc(GROUP_ROWS * sizeof *moves);
    SegmentBuilder *builder = segment_builder_create(RelationGetDescr(relation), CurrentMemoryContext);
    gather_rows(relocation, relation, snapshot, builder, moves);
    if (builder->rows == 0)
        return false;

    uint32 group;
    RowOrigin origin = {GetCurrentTransactionId(), GetCurrentCommandId(true)};
    SegmentEntry entry = segment_import_sorted(relation, builder, origin, origin.xmin, &group);
    header_add_rows(relation, -(int64)entry.rows);
    const bool *stays = mark_old_rows(relation, moves, entry.rows, row_number(group, entry.first));
    /* SERIALIZABLE's locks on the old TIDs would miss the next change of their rows. */
    TransferPredicateLocksToHeapRelation(relation);
    index_segment(relation, group, &entry, stays);
    for (uint32 i = 0; i < entry.rows; i++)
        *held += stays[i];
    return segment_builder_is_full(builder);
}
