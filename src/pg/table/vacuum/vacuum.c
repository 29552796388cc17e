/* VACUUM: settles the groups, cleans the indexes, compacts the groups, gives back space, and reports. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/page/standbys.h"
#include "pg/table/vacuum/vacuum.h"

#define FAILSAFE_MARGIN 1.05

/* A heap is truncated once this much of its end is empty. */
#define EMPTY_END_DIVISOR 16
#define EMPTY_END_PAGES 1000

/* A group's count of bytes can be about twice what its rows would take in a heap. */
#define EMPTY_END_BYTES ((uint64)2 * EMPTY_END_PAGES * BLCKSZ)

/* Where no standby would suffer, the file is also shrunk once this share of it is unused. */
#define WASTE_DIVISOR 8

typedef void GroupStep(Vacuum *vacuum, uint32 number);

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

/* `counter` gets the progress, in the blocks of TIDs. */
static void for_each_group(Vacuum *vacuum, uint32 groups, GroupStep *step, int counter)
{
    Assert(upkeep_is_locked(vacuum->relation));
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata vacuum", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    for (uint32 number = 0; number < groups; number++) {
        vacuum_pause();
        step(vacuum, number);
        MemoryContextReset(work);
        pgstat_progress_update_param(counter, (int64)(number + 1) * GROUP_BLOCKS);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
}

static void settle_and_note_group(Vacuum *vacuum, uint32 number)
{
    settle_group(vacuum, number);
    if (vacuum->left_index_entries)
        header_change_chores(vacuum->relation, 0, CHORE_INDEXES);
}

/* Whether a heap that had the same rows would now be truncated. */
static bool has_emptied_end(const Vacuum *vacuum)
{
    BlockNumber abandoned = space_abandoned_pages(vacuum->relation);
    return vacuum->removed_end_rows > (vacuum->kept_rows + vacuum->removed_rows) / EMPTY_END_DIVISOR ||
           vacuum->removed_end_bytes >= EMPTY_END_BYTES || abandoned >= EMPTY_END_PAGES ||
           abandoned > space_file_pages(vacuum->relation) / EMPTY_END_DIVISOR;
}

static void log_rewrite_conflict(Relation relation)
{
    TableHeader header = header_read(relation);
    TransactionId horizon = header_rewrite_horizon(&header);
    if (TransactionIdIsValid(horizon))
        page_log_conflict(relation, xact_widen(horizon));
    if (header.chores & CHORE_CONFLICT)
        header_change_chores(relation, CHORE_CONFLICT, 0);
}

static void settle_table(Vacuum *vacuum, uint32 groups)
{
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_VACUUM_TOTAL_HEAP_BLKS, (int64)groups * GROUP_BLOCKS);
    header_raise_version(vacuum->relation);
    log_rewrite_conflict(vacuum->relation);
    for_each_group(vacuum, groups, settle_and_note_group, PROGRESS_VACUUM_HEAP_BLKS_SCANNED);
    if (groups > 0 && !vacuum->only_settles && has_emptied_end(vacuum))
        header_change_chores(vacuum->relation, 0, CHORE_TRUNCATE);
    vacuum->truncation_due = header_has_chore(vacuum->relation, CHORE_TRUNCATE);
}

/* Returns whether the table has indexes. */
static bool vacuum_indexes(const Vacuum *vacuum, const VacuumParams *options)
{
    Relation *indexes;
    int count;
    vac_open_indexes(vacuum->relation, RowExclusiveLock, &count, &indexes);
    if (options->index_cleanup != VACOPTVALUE_DISABLED && !vacuum->only_settles) {
        bool needed = header_has_chore(vacuum->relation, CHORE_INDEXES | CHORE_INDEXES_BEGUN);
        if (needed)
            header_change_chores(vacuum->relation, CHORE_INDEXES, CHORE_INDEXES_BEGUN);
        upkeep_unlock(vacuum->relation);
        index_vacuum(vacuum, indexes, count, needed);
        upkeep_lock(vacuum->relation);
        header_change_chores(vacuum->relation, CHORE_INDEXES_BEGUN, 0);
    }
    vac_close_indexes(count, indexes, NoLock);
    return count > 0;
}

/*
 * AccessExclusiveLock cancels a standby's queries on the table, whatever their snapshots. So where there may
 * be a standby, it is taken only when a heap would be truncated.
 */
static bool may_lock_exclusively(const Vacuum *vacuum, const VacuumParams *options)
{
    return options->truncate != VACOPTVALUE_DISABLED &&
           (vacuum->truncation_due || !standbys_may_read(vacuum->relation));
}

static bool try_to_shrink(Vacuum *vacuum, const VacuumParams *options, BlockNumber used)
{
    if (!may_lock_exclusively(vacuum, options))
        return false;
    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_TRUNCATE);
    bool patient = vacuum->truncation_due && !vacuum->waited_for_lock;
    bool shrunk = shrink_file(vacuum->relation, used, patient);
    vacuum->waited_for_lock |= patient && !shrunk;
    return shrunk;
}

/*
 * Retired pages become free only when a later transaction has ended. Unless VACUUM is one, the next write
 * would find no room. No xid is taken while a database is overdue for freezing, since none may be left.
 */
static void hasten_release(void)
{
    if (!ForceTransactionIdLimitUpdate())
        (void)GetTopTransactionId();
}

/* Returns how many pages are in use. */
static BlockNumber reclaim_pages(Vacuum *vacuum, const VacuumParams *options)
{
    Relation relation = vacuum->relation;
    BlockNumber used = sweep_pages(relation), pages = space_file_pages(relation);
    bool pressing = vacuum->truncation_due || vacuum->short_of_room;
    bool erasing = header_has_chore(relation, CHORE_SWEEP | CHORE_WIPE);
    if (pages <= used + (pressing || erasing ? 0 : pages / WASTE_DIVISOR) ||
        try_to_shrink(vacuum, options, used)) {
        header_change_chores(relation, CHORE_TRUNCATE, 0);
        for (int step = 0; step < 2 && header_has_chore(relation, CHORE_SWEEP | CHORE_WIPE); step++)
            sweep_pages(relation);
    } else if (pressing || erasing) {
        hasten_release();
    }
    return used;
}

/*
 * Giving back the end first makes room for the indexes' and the segments' new pages, and keeps those from
 * landing behind it. But a standby would keep the table locked for the rest of the VACUUM, so it takes a full
 * disk.
 */
static bool should_free_first(const Vacuum *vacuum)
{
    Relation relation = vacuum->relation;
    return vacuum->truncation_due &&
           (!standbys_may_read(relation) || !space_try_extend_file(relation, space_file_pages(relation) + 1));
}

static void free_first(Vacuum *vacuum, uint32 groups, const VacuumParams *options)
{
    for_each_group(vacuum, groups, fold_group, PROGRESS_VACUUM_HEAP_BLKS_VACUUMED);
    reclaim_pages(vacuum, options);
}

static void compact_group(Vacuum *vacuum, uint32 number)
{
    mask_group(vacuum, number);
    if (!vacuum->found_disk_full)
        seal_group(vacuum, number);
    fold_group(vacuum, number);
}

void vacuum_group(Vacuum *vacuum, uint32 number)
{
    header_raise_version(vacuum->relation);
    settle_and_note_group(vacuum, number);
    compact_group(vacuum, number);
}

/* The last resort: makes room out of state pages, which readers may otherwise be on their way to. */
static bool try_to_mask_in_place(Vacuum *vacuum, uint32 groups, const VacuumParams *options)
{
    Relation relation = vacuum->relation;
    if (!may_lock_exclusively(vacuum, options) || !ConditionalLockRelation(relation, AccessExclusiveLock))
        return false;
    bool masked = false;
    for (uint32 number = 0;
         number < groups && !masked && !LockHasWaitersRelation(relation, AccessExclusiveLock); number++)
        masked = mask_in_place(relation, number);
    UnlockRelation(relation, AccessExclusiveLock);
    return masked;
}

/* On a full disk, each round works in the room that the one before has made. */
static void compact_table(Vacuum *vacuum, uint32 groups, const VacuumParams *options)
{
    BlockNumber used = InvalidBlockNumber, before;
    do {
        before = used;
        vacuum->found_disk_full = false;
        pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_VACUUM_HEAP);
        for_each_group(vacuum, groups, compact_group, PROGRESS_VACUUM_HEAP_BLKS_VACUUMED);
        if (vacuum->purges && !vacuum->found_disk_full)
            header_change_chores(vacuum->relation, CHORE_PURGE, CHORE_SWEEP);
        vacuum->short_of_room |= vacuum->found_disk_full;
        used = reclaim_pages(vacuum, options);
    } while (vacuum->found_disk_full && (used < before || try_to_mask_in_place(vacuum, groups, options)));
    if (vacuum->found_disk_full)
        ereport(options->options & VACOPT_VERBOSE ? INFO : LOG, errcode(ERRCODE_DISK_FULL),
                errmsg("strata table \"%s\" was not fully compacted because the disk is full",
                       RelationGetRelationName(vacuum->relation)));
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

Vacuum vacuum_start(Relation relation, BufferAccessStrategy strategy)
{
    TransactionId horizon = GetOldestNonRemovableTransactionId(relation);
    return (Vacuum){
        .relation = relation,
        .strategy = strategy,
        .settlement = {.horizon = horizon, .oldest_xid = horizon, .oldest_multi = GetOldestMultiXactId()}};
}

static void vacuum_table(Relation relation, VacuumParams *options, BufferAccessStrategy strategy)
{
    TimestampTz start = GetCurrentTimestamp();
    upkeep_lock(relation);
    BlockNumber pages = space_file_pages(relation);
    Vacuum vacuum = vacuum_start(relation, strategy);
    vacuum.purges = header_has_chore(relation, CHORE_PURGE);
    pgstat_progress_start_command(PROGRESS_COMMAND_VACUUM, RelationGetRelid(relation));

    if (is_near_wraparound(relation))
        enter_failsafe(&vacuum);
    uint32 groups = header_read(relation).groups;
    bool frees_space = groups > 0 && !vacuum.only_settles;
    settle_table(&vacuum, groups);
    if (frees_space && should_free_first(&vacuum))
        free_first(&vacuum, groups, options);
    bool has_indexes = vacuum_indexes(&vacuum, options);
    if (frees_space)
        compact_table(&vacuum, groups, options);

    pgstat_progress_update_param(PROGRESS_VACUUM_PHASE, PROGRESS_VACUUM_PHASE_FINAL_CLEANUP);
    double live = vacuum_live_rows(&vacuum);
    header_set_rows(relation, (int64)live + vacuum.uncommitted_rows);
    update_class_row(relation, space_file_pages(relation), live, has_indexes, vacuum.settlement.oldest_xid,
                     vacuum.settlement.oldest_multi);
    report_vacuum(relation, (PgStat_Counter)live, vacuum.recently_dead_rows, start);
    pgstat_progress_end_command();
    log_outcome(&vacuum, options, start, pages);
}

void vacuum_whole_table(Relation relation)
{
    VacuumParams options = {.options = VACOPT_VACUUM,
                            .log_min_duration = -1,
                            .index_cleanup = VACOPTVALUE_ENABLED,
                            .truncate = relation_allows_truncation(relation) ? VACOPTVALUE_ENABLED
                                                                             : VACOPTVALUE_DISABLED};
    vacuum_table(relation, &options, NULL);
}

void vacuum_add_callbacks(TableAmRoutine *routine)
{
    routine->relation_vacuum = vacuum_table;
}
