/*
 * Removes the index entries of rows that are gone. Numbers are never reused, so such entries only take up
 * room, and a later VACUUM finds any that this one leaves.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/vacuum/vacuum.h"

typedef struct GroupGaps {
    uint32 end; /* later offsets may yet get rows */
    uint64 present[GROUP_ROWS / 64];
} GroupGaps;

/* The gaps of as many groups as fit in memory. */
typedef struct GoneRows {
    uint32 first_group;
    uint32 end_group;
    const GroupGaps **gaps; /* NULL for a group that has none */
} GoneRows;

static const GroupGaps no_rows = {.end = GROUP_ROWS};

static bool is_gone(ItemPointer tid, void *argument)
{
    const GoneRows *gone = argument;
    uint32 group = row_group(tid_row(tid)), offset = row_offset(tid_row(tid));
    if (group < gone->first_group || group >= gone->end_group)
        return false;
    const GroupGaps *gaps = gone->gaps[group - gone->first_group];
    return gaps && offset < gaps->end && !(gaps->present[offset / 64] >> offset % 64 & 1);
}

static const GroupGaps *find_gaps(Relation relation, uint32 number, MemoryContext memory)
{
    VisibleGroup *group = visible_group_load(relation, number, SnapshotAny, false);
    if (!group)
        return &no_rows;
    uint32 count = visible_group_count(group);
    uint32 end = group->page.header.closed ? GROUP_ROWS : group->page.header.next_offset;
    if (count == end)
        return NULL;
    GroupGaps *gaps = MemoryContextAllocZero(memory, sizeof *gaps);
    const GroupRow *rows = visible_group_rows(group);
    gaps->end = end;
    for (uint32 i = 0; i < count; i++)
        gaps->present[rows[i].offset / 64] |= UINT64CONST(1) << rows[i].offset % 64;
    return gaps;
}

static Size memory_limit(void)
{
    return (Size)(is_autovacuum_worker() && autovacuum_work_mem != -1 ? autovacuum_work_mem
                                                                      : maintenance_work_mem)
           << 10;
}

static GoneRows find_gone_rows(Relation relation, uint32 first, uint32 groups, MemoryContext memory)
{
    GoneRows gone = {first, first, MemoryContextAlloc(memory, (groups - first) * sizeof(GroupGaps *))};
    MemoryContext work = AllocSetContextCreate(memory, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    for (Size used = 0; gone.end_group < groups && used < memory_limit(); gone.end_group++) {
        vacuum_pause();
        const GroupGaps *gaps = find_gaps(relation, gone.end_group, memory);
        gone.gaps[gone.end_group - first] = gaps;
        used += gaps && gaps != &no_rows ? sizeof *gaps : 0;
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);
    return gone;
}

static IndexVacuumInfo describe_index(const Vacuum *vacuum, Relation index)
{
    IndexVacuumInfo info = {.index = index,
                            .message_level = DEBUG2,
                            .num_heap_tuples = vacuum_live_rows(vacuum),
                            .strategy = vacuum->strategy};
    set_index_vacuum_table(&info, vacuum->relation);
    return info;
}

static void remove_gone_entries(const Vacuum *vacuum, Relation *indexes, int count,
                                IndexBulkDeleteResult **results)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata gone rows", ALLOCSET_DEFAULT_SIZES);
    uint32 groups = header_read(vacuum->relation).groups;
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_INDEX);
    for (uint32 first = 0, passes = 1; first < groups; passes++) {
        upkeep_lock(vacuum->relation);
        GoneRows gone = find_gone_rows(vacuum->relation, first, groups, memory);
        upkeep_unlock(vacuum->relation);
        for (int i = 0; i < count; i++) {
            IndexVacuumInfo info = describe_index(vacuum, indexes[i]);
            results[i] = index_bulk_delete(&info, results[i], is_gone, &gone);
        }
        first = gone.end_group;
        MemoryContextReset(memory);
        pgstat_progress_update_param(PROGRESS_VACUUM_NUM_INDEX_VACUUMS, passes);
    }
    MemoryContextDelete(memory);
}

void index_vacuum(const Vacuum *vacuum, Relation *indexes, int count, bool remove_entries)
{
    IndexBulkDeleteResult **results = palloc0(count * sizeof(IndexBulkDeleteResult *));
    if (remove_entries && count > 0)
        remove_gone_entries(vacuum, indexes, count, results);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_INDEX_CLEANUP);
    for (int i = 0; i < count; i++) {
        IndexVacuumInfo info = describe_index(vacuum, indexes[i]);
        const IndexBulkDeleteResult *result = index_vacuum_cleanup(&info, results[i]);
        if (result && !result->estimated_count)
            update_class_row(indexes[i], result->num_pages, result->num_index_tuples, false,
                             InvalidTransactionId, InvalidMultiXactId);
    }
}
