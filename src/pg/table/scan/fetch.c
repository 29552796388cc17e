/* Lookups by TID, for indexes, triggers and cursors. TIDs are never reused, so a stale one finds nothing. */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/marked_rows.h"
#include "pg/table/row/slot.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/scan/sealed_rows.h"
#include "pg/table/segment/loader.h"

typedef struct IndexFetch {
    IndexFetchTableData base;
    SealedRows sealed;
} IndexFetch;

static bool find_by_tid(Relation relation, ItemPointer tid, Row *row)
{
    return tid_names_row(tid) && row_find(relation, tid_row(tid), row);
}

/* An index marks such entries without WAL, so a crash must not be able to undo an asynchronous commit. */
static bool is_dead_for_good(const RowState *state, Relation relation)
{
    return state_is_removable(state, relation) &&
           !XLogNeedsFlush(TransactionIdGetCommitLSN(state_updater(state)));
}

/* The predicate lock comes first: a writer checks for locks after its change, so one side sees the other. */
static bool find_visible(Relation relation, ItemPointer tid, Snapshot snapshot, Row *row, bool *all_dead)
{
    bool found = find_by_tid(relation, tid, row);
    bool visible = found && state_is_visible(&row->state, snapshot);
    if (visible && IsolationIsSerializable() && IsMVCCSnapshot(snapshot)) {
        PredicateLockTID(relation, tid, snapshot, state_xmin(&row->state));
        visible = found = find_by_tid(relation, tid, row);
    }
    if (found)
        state_check_conflict_out(&row->state, visible, relation, snapshot);
    if (all_dead)
        *all_dead = !found || (!visible && is_dead_for_good(&row->state, relation));
    return visible;
}

/*
 * Tries to get a row out of a loader's memory, and returns whether to look again. Callers that hold an index
 * page locked, which holds off interrupts, ask only who inserted the row, and must not wait.
 */
static bool await_values(Relation relation, ItemPointer tid, const Row *row, Snapshot snapshot)
{
    if (!INTERRUPTS_CAN_BE_PROCESSED() || snapshot->snapshot_type == SNAPSHOT_NON_VACUUMABLE)
        return false;
    if (loader_holds(relation, row->number))
        loader_flush(relation);
    else if (snapshot->snapshot_type == SNAPSHOT_DIRTY && TransactionIdIsValid(snapshot->xmin))
        XactLockTableWait(snapshot->xmin, relation, tid, XLTW_InsertIndexUnique);
    else
        elog(ERROR, "a row of \"%s\" is still in another backend's memory",
             RelationGetRelationName(relation));
    return true;
}

bool fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot, bool *all_dead)
{
    Row row;
    ItemPointerData wanted = *tid;
    if (snapshot->snapshot_type == SNAPSHOT_ANY && !all_dead && marked_row_fetch(relation, &wanted, slot))
        return true;
    do {
        if (!find_visible(relation, &wanted, snapshot, &row, all_dead))
            return false;
    } while (row.place == ROW_IN_LOADER && await_values(relation, &wanted, &row, snapshot));
    slot_store_row(slot, relation, &row);
    return true;
}

static IndexFetchTableData *begin_index_fetch(Relation relation)
{
    /* The metapage may turn the snapshot away, and an index that lacks its rows would not lead there. */
    if (TransactionStartedDuringRecovery())
        header_read(relation);
    IndexFetch *fetch = palloc(sizeof *fetch);
    *fetch = (IndexFetch){.base.rel = relation, .sealed.parent = CurrentMemoryContext};
    return &fetch->base;
}

static void reset_index_fetch(IndexFetchTableData *fetch)
{
}

static void end_index_fetch(IndexFetchTableData *fetch)
{
    sealed_rows_free(&((IndexFetch *)fetch)->sealed);
    pfree(fetch);
}

static bool fetch_for_index(IndexFetchTableData *fetch, ItemPointer tid, Snapshot snapshot,
                            TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
    *call_again = false;
    if (all_dead)
        *all_dead = false;
    if (snapshot->snapshot_type == SNAPSHOT_DIRTY && marked_row_was_last(fetch->rel, tid))
        return false;
    return sealed_rows_fetch(&((IndexFetch *)fetch)->sealed, fetch->rel, tid, snapshot, slot) ||
           fetch_row(fetch->rel, tid, snapshot, slot, all_dead);
}

static bool fetch_version(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
    return fetch_row(relation, tid, snapshot, slot, NULL);
}

static bool is_valid_tid(TableScanDesc scan, ItemPointer tid)
{
    return tid_names_row(tid) && tid_row(tid) / GROUP_ROWS < header_read(scan->rs_rd).groups;
}

static void find_latest_tid(TableScanDesc scan, ItemPointer tid)
{
    Row row;
    for (RowNumber number = tid_row(tid); row_find(scan->rs_rd, number, &row);) {
        bool visible = state_is_visible(&row.state, scan->rs_snapshot);
        state_check_conflict_out(&row.state, visible, scan->rs_rd, scan->rs_snapshot);
        if (visible)
            *tid = row_tid(number);
        if (!(row.state.flags & ROW_HAS_SUCCESSOR))
            break;
        number = state_successor(&row.state);
    }
}

static bool satisfies_snapshot(Relation relation, TupleTableSlot *slot, Snapshot snapshot)
{
    Row row;
    return find_by_tid(relation, &slot->tts_tid, &row) && state_is_visible(&row.state, snapshot);
}

/* Moves the horizon up to the row's deleter. For a row that is gone, VACUUM has logged the conflict. */
static bool is_deletable(Relation relation, ItemPointer tid, bool known, TransactionId *horizon)
{
    Row row;
    if (!find_by_tid(relation, tid, &row))
        return true;
    if (!known && !state_is_removable(&row.state, relation))
        return false;
    TransactionId updater = state_updater(&row.state);
    if (TransactionIdFollows(updater, *horizon) && xact_outcome(updater) == OUTCOME_COMMITTED)
        *horizon = updater;
    return true;
}

static TransactionId find_deletable_entries(Relation relation, TM_IndexDeleteOp *request)
{
    TransactionId horizon = InvalidTransactionId;
    bool any = false;
    for (int i = 0; i < request->ndeltids; i++) {
        TM_IndexStatus *status = &request->status[request->deltids[i].id];
        if (status->knowndeletable || status->promising || !request->bottomup)
            status->knowndeletable =
                is_deletable(relation, &request->deltids[i].tid, status->knowndeletable, &horizon);
        any |= status->knowndeletable;
    }
    /* btree takes a list that is not empty as a promise of something to delete. */
    if (!any)
        request->ndeltids = 0;
    return horizon;
}

void fetch_add_callbacks(TableAmRoutine *routine)
{
    routine->index_fetch_begin = begin_index_fetch;
    routine->index_fetch_reset = reset_index_fetch;
    routine->index_fetch_end = end_index_fetch;
    routine->index_fetch_tuple = fetch_for_index;
    routine->tuple_fetch_row_version = fetch_version;
    routine->tuple_tid_valid = is_valid_tid;
    routine->tuple_get_latest_tid = find_latest_tid;
    routine->tuple_satisfies_snapshot = satisfies_snapshot;
    routine->index_delete_tuples = find_deletable_entries;
}
