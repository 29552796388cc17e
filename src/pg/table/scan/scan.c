/* Sequential, parallel and TID range scans. Rows come in the order of their numbers, a group at a time. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/slot.h"
#include "pg/table/scan/range_filter.h"
#include "pg/table/scan/scan.h"
#include "pg/table/segment/loader.h"

#define WHOLE_TABLE_SCANS (SO_TYPE_SEQSCAN | SO_TYPE_SAMPLESCAN | SO_TYPE_TIDRANGESCAN)

/* Testing a whole group's codes against the ranges takes about as long as returning so many rows. */
#define ROWS_BEFORE_RANGES (2 * WINDOW_ROWS)

typedef struct SharedScan {
    ParallelTableScanDescData base;
    pg_atomic_uint32 next_group;
} SharedScan;

static void start_scan(GroupScan *scan)
{
    Relation relation = scan->base.rs_rd;
    loader_flush(relation);
    scan->groups = header_read(relation).groups;
    scan->loaded = scan->in_window = false;
    scan->block = InvalidBlockNumber;
    scan->block_rows = scan->block_index = 0;
    if (scan->base.rs_flags & SO_TYPE_SEQSCAN)
        pgstat_count_heap_scan(relation);
}

static TableScanDesc begin_scan(Relation relation, Snapshot snapshot, int key_count, struct ScanKeyData *keys,
                                ParallelTableScanDesc shared, uint32 flags)
{
    if (key_count > 0)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("strata tables take no scan keys"));
    RelationIncrementReferenceCount(relation);
    if (flags & WHOLE_TABLE_SCANS)
        PredicateLockRelation(relation, snapshot);
    GroupScan *scan = palloc0(sizeof *scan);
    scan->base.rs_rd = relation;
    scan->base.rs_snapshot = snapshot;
    scan->base.rs_flags = flags;
    scan->base.rs_parallel = shared;
    scan->memory = AllocSetContextCreate(CurrentMemoryContext, "strata scan", ALLOCSET_SMALL_SIZES);
    scan->group_memory = AllocSetContextCreate(scan->memory, "strata group", ALLOCSET_DEFAULT_SIZES);
    scan->sealed.parent = scan->memory;
    scan->end_row = PG_UINT64_MAX;
    start_scan(scan);
    return &scan->base;
}

static void rescan(TableScanDesc base, struct ScanKeyData *keys, bool set_options, bool allow_strategy,
                   bool allow_sync, bool allow_page_mode)
{
    GroupScan *scan = (GroupScan *)base;
    scan->ranges_wait = scan->in_window && scan->number == 0 && scan->window < ROWS_BEFORE_RANGES;
    start_scan(scan);
}

static void end_scan(TableScanDesc scan)
{
    if (scan->rs_flags & SO_TEMP_SNAPSHOT)
        UnregisterSnapshot(scan->rs_snapshot);
    RelationDecrementReferenceCount(scan->rs_rd);
    MemoryContextDelete(((GroupScan *)scan)->memory);
    pfree(scan);
}

static bool *flag_columns(TableScanDesc scan, const Bitmapset *attnums)
{
    int columns = RelationGetNumberOfAttributes(scan->rs_rd);
    /* Not in the scan's own memory: a slot may point to this after the scan has ended. */
    bool *wanted = MemoryContextAlloc(GetMemoryChunkContext(scan), columns * sizeof *wanted);
    for (int i = 0; i < columns; i++)
        wanted[i] =
            bms_is_member(i + 1, attnums) && !TupleDescAttr(RelationGetDescr(scan->rs_rd), i)->attisdropped;
    return wanted;
}

void table_scan_set_columns(TableScanDesc base, const Bitmapset *attnums, const Bitmapset *later)
{
    Assert(relation_is_strata(base->rs_rd) && !((GroupScan *)base)->loaded);
    GroupScan *scan = (GroupScan *)base;
    scan->wanted = flag_columns(base, attnums);
    scan->wanted_later = bms_is_subset(later, attnums) ? NULL : flag_columns(base, bms_union(attnums, later));
}

void table_scan_complete_row(TableScanDesc base, TupleTableSlot *slot)
{
    const GroupScan *scan = (GroupScan *)base;
    if (scan->wanted_later)
        slot_want_more(slot, scan->wanted_later);
}

void table_scan_set_ranges(TableScanDesc base, const ColumnRange *ranges, int count)
{
    Assert(relation_is_strata(base->rs_rd));
    GroupScan *scan = (GroupScan *)base;
    ColumnRange *copy = MemoryContextAlloc(scan->memory, count * sizeof *copy);
    for (int i = 0; i < count; i++)
        copy[i] = ranges[i];
    if (scan->ranges)
        pfree(scan->ranges);
    scan->ranges = copy;
    scan->range_count = count;
}

ScanCounters table_scan_counters(TableScanDesc scan)
{
    return ((GroupScan *)scan)->counters;
}

void scan_load_group(GroupScan *scan, uint32 number, Snapshot snapshot)
{
    if (scan->loaded && scan->number == number)
        return;
    CHECK_FOR_INTERRUPTS();
    MemoryContextReset(scan->group_memory);
    MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);
    bool check_conflicts = scan->base.rs_flags & WHOLE_TABLE_SCANS && IsolationIsSerializable();
    scan->loaded = false;
    scan->number = number;
    scan->group = visible_group_load(scan->base.rs_rd, number, snapshot, check_conflicts);
    scan->ranges_wait &= number == 0;
    if (scan->group)
        range_filter_apply(scan->group, scan->ranges, scan->ranges_wait ? 0 : scan->range_count,
                           &scan->counters);
    scan->loaded = true;
    MemoryContextSwitchTo(caller);
}

void scan_list_rows(GroupScan *scan, uint32 first, uint32 end)
{
    Assert(scan->loaded && end <= first + WINDOW_ROWS);
    if (!scan->rows)
        scan->rows = MemoryContextAlloc(scan->memory, WINDOW_ROWS * sizeof *scan->rows);
    MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);
    scan->row_count =
        scan->group && first < end ? visible_group_list(scan->group, first, end, scan->rows) : 0;
    MemoryContextSwitchTo(caller);
}

static bool load_next_group(GroupScan *scan, int step)
{
    SharedScan *shared = (SharedScan *)scan->base.rs_parallel;
    int64 first = (int64)(scan->first_row / GROUP_ROWS);
    int64 end =
        scan->first_row < scan->end_row ? (int64)Min(scan->groups, (scan->end_row - 1) / GROUP_ROWS + 1) : 0;
    int64 number = shared            ? pg_atomic_fetch_add_u32(&shared->next_group, 1)
                   : scan->in_window ? (int64)scan->number + step
                   : step > 0        ? first
                                     : end - 1;
    if (number < first || number >= end) {
        scan->loaded = false;
        return false;
    }
    scan_load_group(scan, number, scan->base.rs_snapshot);
    return true;
}

/* The offsets from here on hold no row of the loaded group. */
static uint32 end_of_group(const GroupScan *scan)
{
    return scan->group && visible_group_count(scan->group) > 0 ? scan->group->page.header.next_offset : 0;
}

static uint32 offset_in_window(const GroupScan *scan, RowNumber row)
{
    RowNumber start = row_number(scan->number, scan->window);
    return scan->window + (row < start ? 0 : Min(row - start, WINDOW_ROWS));
}

static void apply_waiting_ranges(GroupScan *scan)
{
    ScanCounters again = {0};
    MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);
    range_filter_apply(scan->group, scan->ranges, scan->range_count, &again);
    MemoryContextSwitchTo(caller);
    scan->counters.rows_skipped += again.rows_skipped;
    scan->ranges_wait = false;
}

static bool enter_next_window(GroupScan *scan, int step)
{
    /* Before the group's start it wraps, and so lies past the end too. */
    scan->window += step * WINDOW_ROWS;
    if (!scan->in_window || scan->window >= end_of_group(scan)) {
        scan->in_window = load_next_group(scan, step);
        if (!scan->in_window)
            return false;
        scan->window = step > 0 ? 0 : (Max(end_of_group(scan), 1) - 1) / WINDOW_ROWS * WINDOW_ROWS;
    }
    if (scan->ranges_wait && scan->window >= ROWS_BEFORE_RANGES)
        apply_waiting_ranges(scan);
    scan_list_rows(scan, offset_in_window(scan, scan->first_row), offset_in_window(scan, scan->end_row));
    scan->index = step > 0 ? -1 : (int64)scan->row_count;
    return true;
}

static bool step_to_row(GroupScan *scan, int step)
{
    while (!scan->in_window || (uint64)(scan->index += step) >= scan->row_count)
        if (!enter_next_window(scan, step))
            return false;
    return true;
}

bool scan_row_state(TableScanDesc base, RowState *state)
{
    GroupScan *scan = (GroupScan *)base;
    Assert(scan->in_window && (uint64)scan->index < scan->row_count);
    const GroupRow *current = &scan->rows[scan->index];
    const GroupPage *page = &scan->group->page;
    if (page->state_pages[current->offset / BLOCK_ROWS] == NO_PAGE) {
        *state =
            state_inherited(page->segments[current->segment].xmin, page->segments[current->segment].cmin);
        return true;
    }
    Row row;
    if (!row_find(base->rs_rd, row_number(scan->number, current->offset), &row))
        return false;
    *state = row.state;
    return true;
}

/* A dirty snapshot must describe the row that is returned, and not the last one that was judged. */
static bool is_still_visible(TableScanDesc scan)
{
    RowState state;
    return scan->rs_snapshot->snapshot_type != SNAPSHOT_DIRTY ||
           (scan_row_state(scan, &state) && state_is_visible(&state, scan->rs_snapshot));
}

static bool next_row(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
    GroupScan *scan = (GroupScan *)base;
    while (step_to_row(scan, ScanDirectionIsBackward(direction) ? -1 : 1)) {
        if (is_still_visible(base)) {
            visible_group_store(scan->group, &scan->rows[scan->index], scan->wanted, true, slot);
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

/* The bounds may be any pair of numbers, such as offset 0 or one past a block's last. */
static void set_tid_range(TableScanDesc base, ItemPointer min, ItemPointer max)
{
    GroupScan *scan = (GroupScan *)base;
    OffsetNumber low = ItemPointerGetOffsetNumberNoCheck(min), high = ItemPointerGetOffsetNumberNoCheck(max);
    scan->first_row =
        (RowNumber)ItemPointerGetBlockNumberNoCheck(min) * BLOCK_ROWS + Min(Max(low, 1) - 1, BLOCK_ROWS);
    scan->end_row = (RowNumber)ItemPointerGetBlockNumberNoCheck(max) * BLOCK_ROWS + Min(high, BLOCK_ROWS);
}

static Size shared_scan_size(Relation relation)
{
    return MAXALIGN(Max(sizeof(SharedScan), sizeof(ParallelBlockTableScanDescData)));
}

static Size start_shared_scan(Relation relation, ParallelTableScanDesc shared)
{
    loader_flush(relation);
    /* This fills in the common fields, which differ between versions. */
    table_block_parallelscan_initialize(relation, shared);
    shared->phs_syncscan = false;
    pg_atomic_init_u32(&((SharedScan *)shared)->next_group, 0);
    return shared_scan_size(relation);
}

static void restart_shared_scan(Relation relation, ParallelTableScanDesc shared)
{
    pg_atomic_write_u32(&((SharedScan *)shared)->next_group, 0);
}

void scan_add_callbacks(TableAmRoutine *routine)
{
    routine->scan_begin = begin_scan;
    routine->scan_rescan = rescan;
    routine->scan_end = end_scan;
    routine->scan_getnextslot = next_row;
    routine->scan_set_tidrange = set_tid_range;
    routine->scan_getnextslot_tidrange = next_row;
    routine->parallelscan_estimate = shared_scan_size;
    routine->parallelscan_initialize = start_shared_scan;
    routine->parallelscan_reinitialize = restart_shared_scan;
}
