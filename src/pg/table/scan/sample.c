/* ANALYZE and TABLESAMPLE, which both think in blocks that hold rows. */
#include "postgres.h"

#include <math.h>

#include "access/tsmapi.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/scan/sample.h"
#include "pg/table/scan/scan.h"

#define ROWS_PER_STATISTICS_TARGET 300
#define OVERSAMPLING 1.25

/*
 * ANALYZE picks among the file's pages, so each page is counted as an equal share of the visible rows. Its
 * sample comes from the shares of the pages that were passed over too, since neighbours are often alike.
 * Only about as many rows are decoded as ANALYZE will keep.
 * It counts all committed rows, since the statement's snapshot may be older than its wait for the lock.
 */
struct AnalyzeSample {
    uint64 *rows_before; /* by group, and then the total */
    uint64 dead_rows;
    BlockNumber pages;
    BlockNumber pages_picked;
    double rows_wanted; /* from each page that is picked */
    double chance;      /* for each row up to `end` */
    uint32 group;
    GroupRow *rows; /* of that group, or NULL; they go when the scan loads another */
    uint64 next;
    uint64 end;
    bool page_counted;
};

static int statistics_target(Relation relation)
{
    int target = Max(default_statistics_target, 1);
    for (int attnum = 1; attnum <= RelationGetNumberOfAttributes(relation); attnum++) {
        bool is_null;
        HeapTuple tuple = SearchSysCacheAttNum(RelationGetRelid(relation), (int16)attnum);
        if (!tuple)
            continue;
        Datum own = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &is_null);
        target = is_null ? target : Max(target, DatumGetInt16(own));
        ReleaseSysCache(tuple);
    }
    return target;
}

static void count_rows(GroupScan *scan, AnalyzeSample *sample)
{
    MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);
    for (uint32 number = 0; number < scan->groups; number++) {
        vacuum_pause();
        VisibleGroup *group = visible_group_load(scan->base.rs_rd, number, SnapshotSelf, false);
        sample->rows_before[number + 1] =
            sample->rows_before[number] + (group ? visible_group_count(group) : 0);
        sample->dead_rows += group ? group->dead_rows : 0;
        MemoryContextReset(scan->group_memory);
    }
    MemoryContextSwitchTo(caller);
}

static AnalyzeSample *start_analyze(GroupScan *scan)
{
    Relation relation = scan->base.rs_rd;
    AnalyzeSample *sample = MemoryContextAllocZero(scan->memory, sizeof *sample);
    sample->rows_before = MemoryContextAllocZero(scan->memory, (scan->groups + 1) * sizeof(uint64));
    sample->pages = space_file_pages(relation);
    count_rows(scan, sample);

    double rows = (double)sample->rows_before[scan->groups];
    double kept = ROWS_PER_STATISTICS_TARGET * statistics_target(relation);
    sample->rows_wanted = OVERSAMPLING * Max(kept / sample->pages, 1);
    header_set_rows(relation, (int64)rows);
    return sample;
}

static bool next_analyze_block(TableScanDesc base, ANALYZE_BLOCK_PARAMETERS)
{
    GroupScan *scan = (GroupScan *)base;
    BlockNumber block = ANALYZE_BLOCK;
    if (block == InvalidBlockNumber)
        return false;
    if (!scan->sample)
        scan->sample = start_analyze(scan);
    AnalyzeSample *sample = scan->sample;
    u128 rows = sample->rows_before[scan->groups];
    sample->next = sample->end;
    sample->end = rows * (block + 1) / sample->pages;
    sample->chance = sample->rows_wanted * ++sample->pages_picked / (double)Max(sample->end, 1);
    sample->page_counted = false;
    return true;
}

/* Stores the table's visible row of this rank, unless it has gone since the rows were counted. */
static bool store_sampled_row(GroupScan *scan, uint64 rank, TupleTableSlot *slot)
{
    AnalyzeSample *sample = scan->sample;
    for (; rank >= sample->rows_before[sample->group + 1]; sample->group++)
        sample->rows = NULL;
    scan_load_group(scan, sample->group, SnapshotSelf);
    uint64 index = rank - sample->rows_before[sample->group];
    if (!scan->group || index >= visible_group_count(scan->group))
        return false;
    if (!sample->rows) {
        MemoryContext caller = MemoryContextSwitchTo(scan->group_memory);
        sample->rows = visible_group_rows(scan->group);
        MemoryContextSwitchTo(caller);
    }
    visible_group_store(scan->group, &sample->rows[index], NULL, false, slot);
    return true;
}

/* How many rows go by before one is taken. */
static uint64 draw_gap(double chance)
{
    return chance >= 1 ? 0 : (uint64)(log1p(-pg_prng_double(&pg_global_prng_state)) / log1p(-chance));
}

static bool next_analyze_row(TableScanDesc base, TransactionId horizon, double *live, double *dead,
                             TupleTableSlot *slot)
{
    GroupScan *scan = (GroupScan *)base;
    AnalyzeSample *sample = scan->sample;
    if (!sample->page_counted) {
        *live += (double)sample->rows_before[scan->groups] / sample->pages;
        *dead += (double)sample->dead_rows / sample->pages;
    }
    sample->page_counted = true;
    while ((sample->next += draw_gap(sample->chance)) < sample->end)
        if (store_sampled_row(scan, sample->next++, slot))
            return true;
    ExecClearTuple(slot);
    return false;
}

static BlockNumber blocks_in_use(GroupScan *scan)
{
    GroupPage last;
    if (scan->groups == 0)
        return 0;
    uint32 rows = group_copy(scan->base.rs_rd, scan->groups - 1, &last) ? last.header.next_offset : 0;
    return (row_number(scan->groups - 1, rows) + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

static bool next_sample_block(TableScanDesc base, SampleScanState *state)
{
    GroupScan *scan = (GroupScan *)base;
    TsmRoutine *method = state->tsmroutine;
    if (scan->block == InvalidBlockNumber)
        scan->sampled_blocks = blocks_in_use(scan);
    if (scan->sampled_blocks == 0)
        return false;
    scan->block =
        method->NextSampleBlock ? method->NextSampleBlock(state, scan->sampled_blocks) : scan->block + 1;
    if (scan->block >= scan->sampled_blocks) {
        scan->block = InvalidBlockNumber;
        return false;
    }
    scan_load_group(scan, scan->block / GROUP_BLOCKS, base->rs_snapshot);
    uint32 first = scan->block % GROUP_BLOCKS * BLOCK_ROWS;
    scan_list_rows(scan, first, first + BLOCK_ROWS);
    return true;
}

static bool next_sample_row(TableScanDesc base, SampleScanState *state, TupleTableSlot *slot)
{
    GroupScan *scan = (GroupScan *)base;
    OffsetNumber place;
    CHECK_FOR_INTERRUPTS();
    while ((place = state->tsmroutine->NextSampleTuple(state, scan->block, BLOCK_ROWS)) !=
           InvalidOffsetNumber) {
        uint32 offset = scan->block % GROUP_BLOCKS * BLOCK_ROWS + place - 1;
        uint32 index = group_rows_search(scan->rows, scan->row_count, offset);
        if (index < scan->row_count && scan->rows[index].offset == offset) {
            visible_group_store(scan->group, &scan->rows[index], NULL, false, slot);
            pgstat_count_heap_getnext(base->rs_rd);
            return true;
        }
    }
    ExecClearTuple(slot);
    return false;
}

void sample_add_callbacks(TableAmRoutine *routine)
{
    routine->scan_analyze_next_block = next_analyze_block;
    routine->scan_analyze_next_tuple = next_analyze_row;
    routine->scan_sample_next_block = next_sample_block;
    routine->scan_sample_next_tuple = next_sample_row;
}
