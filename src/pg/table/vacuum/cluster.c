/* VACUUM FULL and CLUSTER. Rows that an older snapshot may still see are copied with their states. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "pg/table/column/column_options.h"
#include "pg/table/mvcc/settle.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/slot.h"
#include "pg/table/scan/scan.h"
#include "pg/table/segment/row_sorter.h"
#include "pg/table/vacuum/cluster.h"
#include "pg/table/vacuum/rewrite.h"

typedef struct TableCopy {
    Relation old;
    Rewrite *rewrite;
    Settlement settlement;
    TupleTableSlot *slot;
    int64 scanned;
    int64 written;
    int64 removed;
    int64 recently_dead;
} TableCopy;

static bool next_row(TableCopy *copy, TableScanDesc scan, RowState *state)
{
    CHECK_FOR_INTERRUPTS();
    return table_scan_getnextslot(scan, ForwardScanDirection, copy->slot) && scan_row_state(scan, state);
}

static void note_scanned(TableCopy *copy)
{
    if (++copy->scanned % BLOCK_ROWS != 0)
        return;
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_SCANNED, copy->scanned);
    pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_BLKS_SCANNED,
                                 ItemPointerGetBlockNumber(&copy->slot->tts_tid));
}

/* Reads states alone. */
static void survey_rows(TableCopy *copy)
{
    RowState state;
    TableScanDesc scan = table_beginscan(copy->old, SnapshotAny, 0, NULL);
    while (next_row(copy, scan, &state)) {
        RowFate fate = state_settle(&state, &copy->settlement);
        copy->removed += fate == FATE_DEAD;
        copy->recently_dead += fate == FATE_RECENTLY_DEAD || fate == FATE_DELETING;
        if (state.flags & ROW_HAS_SUCCESSOR)
            rewrite_expect_update(copy->rewrite, tid_row(&copy->slot->tts_tid), state_successor(&state));
    }
    table_endscan(scan);
}

static void copy_row(TableCopy *copy, TupleTableSlot *slot, RowState state, Inserter inserter)
{
    if (state_settle(&state, &copy->settlement) == FATE_DEAD)
        return;
    rewrite_add(copy->rewrite, tid_row(&slot->tts_tid), state, inserter, slot);
    if (++copy->written % BLOCK_ROWS == 0)
        pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN, copy->written);
}

static bool look_up_row(const TableCopy *copy, const TupleTableSlot *slot, Row *row)
{
    ItemPointerData tid = slot->tts_tid;
    CHECK_FOR_INTERRUPTS();
    return row_find(copy->old, tid_row(&tid), row);
}

static void copy_in_row_order(TableCopy *copy)
{
    RowState state;
    TableScanDesc scan = table_beginscan(copy->old, SnapshotAny, 0, NULL);
    while (next_row(copy, scan, &state)) {
        note_scanned(copy);
        copy_row(copy, copy->slot, state, slot_inserter_given(copy->slot, &state));
    }
    table_endscan(scan);
}

/* Each tuple carries its inserter, which is cheap to read only in row order. */
static void feed_sort(TableCopy *copy, Tuplesortstate *sort)
{
    RowState state;
    TableScanDesc scan = table_beginscan(copy->old, SnapshotAny, 0, NULL);
    while (next_row(copy, scan, &state)) {
        note_scanned(copy);
        if (state_fate(&state, copy->settlement.horizon) == FATE_DEAD)
            continue;
        HeapTuple tuple = ExecCopySlotHeapTuple(copy->slot);
        Inserter inserter = slot_inserter_given(copy->slot, &state);
        tuple->t_data->t_ctid =
            tuple->t_self; /* or recent minor releases take the header for a row datum's */
        HeapTupleHeaderSetXmin(tuple->t_data, inserter.xid);
        HeapTupleHeaderSetCmin(tuple->t_data, inserter.cid);
        tuplesort_putheaptuple(sort, tuple);
        heap_freetuple(tuple);
    }
    table_endscan(scan);
}

static void copy_sorted(TableCopy *copy, Relation index)
{
    TupleDesc descriptor = RelationGetDescr(copy->old);
    Tuplesortstate *sort =
        tuplesort_begin_cluster(descriptor, index, maintenance_work_mem, NULL, TUPLESORT_NONE);
    feed_sort(copy, sort);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SORT_TUPLES);
    tuplesort_performsort(sort);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
    TupleTableSlot *sorted = MakeSingleTupleTableSlot(descriptor, &TTSOpsHeapTuple);
    for (HeapTuple tuple; (tuple = tuplesort_getheaptuple(sort, true));) {
        Row row;
        if (!look_up_row(copy, ExecStoreHeapTuple(tuple, sorted, false), &row))
            continue;
        Inserter inserter = {HeapTupleHeaderGetRawXmin(tuple->t_data),
                             HeapTupleHeaderGetRawCommandId(tuple->t_data)};
        copy_row(copy, sorted, row.state, inserter);
    }
    ExecDropSingleTupleTableSlot(sorted);
    tuplesort_end(sort);
}

static void copy_in_declared_order(TableCopy *copy, const List *order)
{
    RowState state;
    RowSorter *sorter = row_sorter_begin(copy->old, order, maintenance_work_mem);
    TableScanDesc scan = table_beginscan(copy->old, SnapshotAny, 0, NULL);
    while (next_row(copy, scan, &state)) {
        note_scanned(copy);
        if (state_fate(&state, copy->settlement.horizon) == FATE_DEAD)
            continue;
        row_sorter_put(sorter, copy->old, copy->slot,
                       (RowSource){tid_row(&copy->slot->tts_tid), slot_inserter_given(copy->slot, &state)});
    }
    table_endscan(scan);

    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
    for (TupleTableSlot *sorted; (sorted = row_sorter_next(sorter));) {
        Row row;
        RowSource source = row_source_of(sorted);
        sorted->tts_tid = row_tid(source.number);
        if (!look_up_row(copy, sorted, &row))
            continue;
        copy_row(copy, sorted, row.state, source.inserter);
    }
    row_sorter_end(sorter);
}

static void copy_in_index_order(TableCopy *copy, Relation index)
{
    IndexScanDesc scan = begin_whole_index_scan(copy->old, index, SnapshotAny);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_INDEX_SCAN_HEAP);
    index_rescan(scan, NULL, 0, NULL, 0);
    while (index_getnext_slot(scan, ForwardScanDirection, copy->slot)) {
        Row row;
        note_scanned(copy);
        if (!look_up_row(copy, copy->slot, &row))
            continue;
        copy_row(copy, copy->slot, row.state, slot_inserter_given(copy->slot, &row.state));
    }
    index_endscan(scan);
}

/*
 * The exclusive lock does not stop a standby's older snapshot that has yet to open the table. A conflict
 * would cancel those that never do, too; so the metapage turns them away, unless the table is empty and has
 * none.
 */
static void guard_old_snapshots(Relation new, const TableHeader *old_header, TransactionId newest_settled)
{
    TransactionId horizon = header_rewrite_horizon(old_header);
    if (TransactionIdFollows(newest_settled, horizon))
        horizon = newest_settled;
    if (!TransactionIdIsValid(horizon))
        return;
    if (header_read(new).groups > 0)
        header_set_rewrite_horizon(new, horizon);
    else
        page_log_conflict(new, xact_widen(horizon));
}

/* A btree's order is always had by sorting: reading columns row by row costs far more than the planner
 * thinks. */
static void rewrite_table(Relation old, Relation new, Relation index, bool use_sort, TransactionId horizon,
                          TransactionId *frozen_xid, MultiXactId *oldest_multi, double *rows, double *removed,
                          double *recently_dead)
{
    TableCopy copy = {
        .old = old,
        .rewrite = rewrite_begin(new),
        .settlement = {.horizon = horizon, .oldest_xid = *frozen_xid, .oldest_multi = *oldest_multi},
        .slot = table_slot_create(old, NULL)};
    survey_rows(&copy);
    TableHeader header = header_read(old);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_CLUSTER_TOTAL_HEAP_BLKS, (int64)header.groups * GROUP_BLOCKS);
    List *order = column_order_get(old);
    if (!index && order != NIL)
        copy_in_declared_order(&copy, order);
    else if (!index)
        copy_in_row_order(&copy);
    else if (index->rd_rel->relam == BTREE_AM_OID)
        copy_sorted(&copy, index);
    else
        copy_in_index_order(&copy, index);
    rewrite_end(copy.rewrite);
    ExecDropSingleTupleTableSlot(copy.slot);
    if (copy.written > 0)
        header_note_writer(new, header.newest_writer);
    guard_old_snapshots(new, &header, copy.settlement.newest_settled);

    *frozen_xid = copy.settlement.oldest_xid;
    *oldest_multi = copy.settlement.oldest_multi;
    *rows = (double)copy.written;
    *removed = (double)copy.removed;
    *recently_dead = (double)copy.recently_dead;
}

void cluster_add_callbacks(TableAmRoutine *routine)
{
    routine->relation_copy_for_cluster = rewrite_table;
}
