/* VACUUM: takes each group through its steps, then the indexes, then the free space, and reports. */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/table/segment/callbacks.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/segment/vacuum.h"

#define FAILSAFE_MARGIN 1.05

static void set_indexes_need_vacuum(Relation relation, bool needed)
{
    TableHeader header;
    Buffer buffer = header_lock(relation, &header);
    header.indexes_need_vacuum = needed;
    header_save(relation, buffer, &header);
}

/* The same test as heap's failsafe. */
static bool is_near_wraparound(Relation relation)
{
    const FormData_pg_class *class = relation->rd_rel;
    return (int32)(ReadNextTransactionId() - class->relfrozenxid) >
               Max(vacuum_failsafe_age, autovacuum_freeze_max_age * FAILSAFE_MARGIN) ||
           (int32)(ReadNextMultiXactId() - class->relminmxid) >
               Max(vacuum_multixact_failsafe_age, autovacuum_multixact_freeze_max_age * FAILSAFE_MARGIN);
}

static void enter_failsafe(Vacuum *vacuum)
{
    vacuum->only_settles = true;
    stop_vacuum_throttling();
    ereport(WARNING,
            errmsg("bypassing nonessential maintenance of table \"%s\" as a failsafe",
                   RelationGetRelationName(vacuum->relation)),
            errdetail("The table's relfrozenxid or relminmxid is too far in the past."),
            errhint("Run VACUUM again to seal the tail and to free space."));
}

static void vacuum_group(Vacuum *vacuum, uint32 number)
{
    if (!settle_group(vacuum, number))
        return;
    if (vacuum->left_index_entries)
        set_indexes_need_vacuum(vacuum->relation, true);
    if (vacuum->only_settles)
        return;
    mask_group(vacuum->relation, number);
    seal_group(vacuum, number);
    fold_group(vacuum->relation, number);
}

/* Progress is counted in the blocks of TIDs. */
static void vacuum_groups(Vacuum *vacuum, uint32 groups)
{
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata vacuum", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS, (int64)groups * GROUP_BLOCKS);
    for (uint32 number = 0; number < groups; number++) {
        vacuum_pause();
        vacuum_group(vacuum, number);
        MemoryContextReset(work);
        pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_SCANNED, (int64)(number + 1) * GROUP_BLOCKS);
        pgstat_progress_update_param(PROGRESS_VACUUM_HEAP_BLKS_VACUUMED, (int64)(number + 1) * GROUP_BLOCKS);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
}

/* Returns whether the table has indexes. */
static bool vacuum_indexes(const Vacuum *vacuum, const VacuumParams *options)
{
    Relation *indexes;
    int count;
    vac_open_indexes(vacuum->relation, RowExclusiveLock, &count, &indexes);
    if (options->index_cleanup != VACOPTVALUE_DISABLED && !vacuum->only_settles) {
        bool needed = header_read(vacuum->relation).indexes_need_vacuum;
        index_vacuum(vacuum, indexes, count, needed);
        if (needed)
            set_indexes_need_vacuum(vacuum->relation, false);
    }
    vac_close_indexes(count, indexes, NoLock);
    return count > 0;
}

static void reclaim_pages(Relation relation, const VacuumParams *options)
{
    BlockNumber used = sweep_pages(relation);
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_TRUNCATE);
    if (options->truncate != VACOPTVALUE_DISABLED)
        shrink_file(relation, used);
}

static void log_outcome(const Vacuum *vacuum, const VacuumParams *options, TimestampTz start,
                        BlockNumber pages)
{
    bool verbose = options->options & VACOPT_VERBOSE;
    if (!verbose && (options->log_min_duration < 0 ||
                     !TimestampDifferenceExceeds(start, GetCurrentTimestamp(), options->log_min_duration)))
        return;
    ereport(verbose ? INFO : LOG,
            errmsg("finished vacuuming strata table \"%s\"", RelationGetRelationName(vacuum->relation)),
            errdetail("Rows: %lld removed, %.0f live, %lld dead but not yet removable, %lld encoded. "
                      "Pages: %u before, %u after.",
                      (long long)vacuum->removed_rows, vacuum_live_rows(vacuum),
                      (long long)vacuum->recently_dead_rows, (long long)vacuum->sealed_rows, pages,
                      space_file_pages(vacuum->relation)));
}

static void vacuum_table(Relation relation, VacuumParams *options, BufferAccessStrategy strategy)
{
    TimestampTz start = GetCurrentTimestamp();
    BlockNumber pages = space_file_pages(relation);
    TransactionId horizon = GetOldestNonRemovableTransactionId(relation);
    Vacuum vacuum = {
        .relation = relation,
        .strategy = strategy,
        .settlement = {.horizon = horizon, .oldest_xid = horizon, .oldest_multi = GetOldestMultiXactId()}};
    pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(relation));

    if (is_near_wraparound(relation))
        enter_failsafe(&vacuum);
    uint32 groups = header_read(relation).groups;
    vacuum_groups(&vacuum, groups);
    bool has_indexes = vacuum_indexes(&vacuum, options);
    if (groups > 0 && !vacuum.only_settles)
        reclaim_pages(relation, options);

    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_FINAL_CLEANUP);
    double live = vacuum_live_rows(&vacuum);
    header_set_rows(relation, (int64)live + vacuum.uncommitted_rows);
    update_class_row(relation, space_file_pages(relation), live, has_indexes, vacuum.settlement.oldest_xid,
                     vacuum.settlement.oldest_multi);
    report_vacuum(relation, (PgStat_Counter)live, vacuum.recently_dead_rows, start);
    pgstat_progress_end_command();
    log_outcome(&vacuum, options, start, pages);
}

void vacuum_add_callbacks(TableAmRoutine *routine)
{
    routine->relation_vacuum = vacuum_table;
}
