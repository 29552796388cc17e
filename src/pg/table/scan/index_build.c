/* Feeds a table's rows to an index that is being built, or validated after a concurrent build. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "commands/progress.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/scan/index_build.h"
#include "pg/table/scan/scan.h"

typedef struct IndexFeed {
    TableScanDesc scan;
    IndexInfo *index;
    EState *executor;
    ExprState *predicate;
    TupleTableSlot *slot;
    bool report_progress;
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
} IndexFeed;

static void read_only_indexed_columns(TableScanDesc scan, const IndexInfo *index)
{
    Bitmapset *in_expressions = NULL, *attnums = NULL;
    pull_varattnos((Node *)list_make2(index->ii_Expressions, index->ii_Predicate), 1, &in_expressions);
    for (int member = -1; (member = bms_next_member(in_expressions, member)) >= 0;) {
        int attnum = member + FirstLowInvalidHeapAttributeNumber;
        if (attnum <= 0)
            return;
        attnums = bms_add_member(attnums, attnum);
    }
    for (int i = 0; i < index->ii_NumIndexAttrs; i++)
        attnums = bms_add_member(attnums, Max(index->ii_IndexAttrNumbers[i], 0));
    table_scan_set_columns(scan, attnums, NULL);
}

static IndexFeed start_feed(TableScanDesc scan, IndexInfo *index, bool report_progress)
{
    IndexFeed feed = {
        .scan = scan, .index = index, .executor = CreateExecutorState(), .report_progress = report_progress};
    feed.slot = table_slot_create(scan->rs_rd, NULL);
    feed.predicate = ExecPrepareQual(index->ii_Predicate, feed.executor);
    GetPerTupleExprContext(feed.executor)->ecxt_scantuple = feed.slot;
    read_only_indexed_columns(scan, index);
    if (report_progress)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL,
                                     (int64)((GroupScan *)scan)->groups * GROUP_BLOCKS);
    return feed;
}

static bool next_row(IndexFeed *feed)
{
    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(feed->executor);
    if (!table_scan_getnextslot(feed->scan, ForwardScanDirection, feed->slot))
        return false;
    if (feed->report_progress && ((GroupScan *)feed->scan)->index % BLOCK_ROWS == 0)
        pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE,
                                     ItemPointerGetBlockNumber(&feed->slot->tts_tid));
    return true;
}

/* False if a partial index leaves the row out. */
static bool form_entry(IndexFeed *feed)
{
    if (!ExecQual(feed->predicate, GetPerTupleExprContext(feed->executor)))
        return false;
    FormIndexDatum(feed->index, feed->slot, feed->executor, feed->values, feed->nulls);
    return true;
}

static void end_feed(IndexFeed *feed)
{
    table_endscan(feed->scan);
    ExecDropSingleTupleTableSlot(feed->slot);
    FreeExecutorState(feed->executor);
    feed->index->ii_ExpressionsState = NIL;
    feed->index->ii_PredicateState = NULL;
}

/* A plain build also indexes the dead rows that an older snapshot may see, but they cannot be duplicates. */
static RowFate fate_of_row(TableScanDesc scan, TransactionId horizon)
{
    RowState state;
    if (IsMVCCSnapshot(scan->rs_snapshot))
        return FATE_LIVE;
    return scan_row_state(scan, &state) ? state_fate(&state, horizon) : FATE_DEAD;
}

static double build_index(Relation table, Relation index, IndexInfo *info, bool allow_sync, bool any_visible,
                          bool report_progress, BlockNumber first_block, BlockNumber blocks,
                          IndexBuildCallback callback, void *callback_state, TableScanDesc scan)
{
    if (index->rd_rel->relam == BRIN_AM_OID || first_block != 0 || blocks != InvalidBlockNumber)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("strata table \"%s\" cannot have a block-range index", RelationGetRelationName(table)),
                errhint("Scans already skip segments by their minimum and maximum."));
    Snapshot own =
        !scan && info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : InvalidSnapshot;
    TransactionId horizon = GetOldestNonRemovableTransactionId(table);
    if (!scan)
        scan = table_beginscan(table, own ? own : SnapshotAny, 0, NULL);

    double rows = 0;
    IndexFeed feed = start_feed(scan, info, report_progress);
    while (next_row(&feed)) {
        RowFate fate = fate_of_row(scan, horizon);
        bool alive = fate == FATE_LIVE || fate == FATE_INSERTING;
        rows += alive;
        if (fate != FATE_DEAD && form_entry(&feed))
            callback(index, &feed.slot->tts_tid, feed.values, feed.nulls, alive, callback_state);
    }
    end_feed(&feed);
    UnregisterSnapshot(own);
    return rows;
}

static int64 next_indexed_tid(ValidateIndexState *state)
{
    Datum tid;
    bool is_null;
    return sorted_datum(state->tuplesort, &tid, &is_null) ? DatumGetInt64(tid) : PG_INT64_MAX;
}

/* Merges the table's rows with the index's sorted TIDs, and inserts those that are missing. */
static void validate_index_rows(Relation table, Relation index, IndexInfo *info, Snapshot snapshot,
                                ValidateIndexState *state)
{
    IndexFeed feed = start_feed(table_beginscan(table, snapshot, 0, NULL), info, true);
    int64 indexed = next_indexed_tid(state);
    while (next_row(&feed)) {
        int64 tid = itemptr_encode(&feed.slot->tts_tid);
        state->htups += 1;
        while (indexed < tid)
            indexed = next_indexed_tid(state);
        if (indexed == tid || !form_entry(&feed))
            continue;
        index_insert(index, feed.values, feed.nulls, &feed.slot->tts_tid, table,
                     info->ii_Unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false, info);
        state->tups_inserted += 1;
    }
    end_feed(&feed);
}

void index_build_add_callbacks(TableAmRoutine *routine)
{
    routine->index_build_range_scan = build_index;
    routine->index_validate_scan = validate_index_rows;
}
