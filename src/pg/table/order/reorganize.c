/*
 * CALL strata.reorganize. Each step is a transaction that leaves the table whole, and no lock is kept between
 * steps. So a crash or a cancel loses only work, and the next call finds what is left to do.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/procarray.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/column/column_options.h"
#include "pg/table/order/relocation.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/vacuum/vacuum.h"

/* Until they are folded, the states of moved rows take room and slow down queries. */
#define STEPS_PER_FOLD 8
#define SNAPSHOT_WAITS 100
#define SNAPSHOT_WAIT_MS 20
#define MAX_ERASING_ROUNDS 4

typedef struct Reorganization {
    Oid relid;
    MemoryContext memory; /* outlasts the steps */
    Relocation *relocation;
    List *order;
    List *unsorted; /* what order_survey() gave, less what has been sorted */
    uint64 held_rows;
    bool goes_on; /* the last step left more of its kind to do */
} Reorganization;

typedef void Step(Reorganization *work, Relation relation);

static void next_transaction(void)
{
    SPI_commit();
    XactIsoLevel = XACT_READ_COMMITTED;
}

/*
 * Runs as the table's owner, as any maintenance that may evaluate index expressions does. Returns false if
 * the table is gone or has been converted.
 */
static bool run_step(Reorganization *work, LOCKMODE mode, Step *step)
{
    Relation relation = try_relation_open(work->relid, mode);
    bool exists = relation && relation_is_strata(relation);
    work->goes_on = false;
    if (exists) {
        Oid user;
        int security, nesting = NewGUCNestLevel();
        GetUserIdAndSecContext(&user, &security);
        SetUserIdAndSecContext(relation->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
        restrict_search_path();
        PushActiveSnapshot(GetTransactionSnapshot());
        MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
        step(work, relation);
        MemoryContextSwitchTo(caller);
        PopActiveSnapshot();
        AtEOXact_GUC(false, nesting);
        SetUserIdAndSecContext(user, security);
    }
    if (relation)
        relation_close(relation, NoLock);
    next_transaction();
    return exists;
}

static void seal_step(Reorganization *work, Relation relation)
{
    work->goes_on = column_order_get(relation) != NIL;
    if (work->goes_on)
        vacuum_whole_table(relation);
}

static void survey_step(Reorganization *work, Relation relation)
{
    MemoryContext caller = MemoryContextSwitchTo(work->memory);
    work->order = column_order_get(relation);
    work->unsorted = work->order ? order_survey(relation, work->order, GetActiveSnapshot()) : NIL;
    MemoryContextSwitchTo(caller);
}

static void sort_step(Reorganization *work, Relation relation)
{
    work->goes_on = equal(column_order_get(relation), work->order);
    if (work->goes_on)
        relocation_sort(work->relocation, relation, work->order, linitial(work->unsorted),
                        GetActiveSnapshot());
}

static void move_step(Reorganization *work, Relation relation)
{
    work->goes_on = relocation_step(work->relocation, relation, GetActiveSnapshot(), &work->held_rows);
}

static void fold_step(Reorganization *work, Relation relation)
{
    ChangeWalk walk = {0};
    for (bool goes_on = upkeep_try_lock(work->relid); goes_on;)
        goes_on = vacuum_changed_group(relation, &walk);
    work->goes_on = true;
}

static void bring_into_order(Reorganization *work)
{
    if (run_step(work, ShareUpdateExclusiveLock, seal_step) && work->goes_on)
        run_step(work, AccessShareLock, survey_step);
    for (int steps = 1; work->unsorted != NIL; work->unsorted = list_delete_first(work->unsorted)) {
        run_step(work, AccessShareLock, sort_step);
        while (work->goes_on && run_step(work, RowExclusiveLock, move_step))
            if (work->goes_on && steps++ % STEPS_PER_FOLD == 0)
                run_step(work, AccessShareLock, fold_step);
    }
}

/*
 * Waits a little for the transactions of now to end, and their snapshots. Returns whether they have. Those of
 * other databases count too: they hold back the snapshot that the next step takes, and so its horizon.
 */
static bool await_old_snapshots(Oid relid)
{
    TransactionId now = GetTopTransactionId();
    next_transaction();
    Relation relation = try_relation_open(relid, AccessShareLock);
    bool ended = !relation;
    for (int attempt = 0; attempt < SNAPSHOT_WAITS && !ended; attempt++) {
        InvalidateCatalogSnapshot();
        PushActiveSnapshot(GetTransactionSnapshot());
        ended = TransactionIdPrecedes(now, GetOldestNonRemovableTransactionId(relation));
        PopActiveSnapshot();
        (void)WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ended ? 0 : SNAPSHOT_WAIT_MS,
                        PG_WAIT_EXTENSION);
        CHECK_FOR_INTERRUPTS();
    }
    if (relation)
        relation_close(relation, AccessShareLock);
    next_transaction();
    return ended;
}

static void order_purge_step(Reorganization *work, Relation relation)
{
    header_raise_version(relation);
    header_change_chores(relation, 0, CHORE_PURGE);
}

static void erase_step(Reorganization *work, Relation relation)
{
    vacuum_whole_table(relation);
    work->goes_on = header_has_chore(relation, CHORE_PURGE | CHORE_SWEEP | CHORE_WIPE);
}

/* Each round needs the snapshots of the one before to have ended. Returns whether the dead rows' values are
 * gone. */
static bool erase_dead_rows(Reorganization *work)
{
    bool in_time = await_old_snapshots(work->relid);
    run_step(work, ShareUpdateExclusiveLock, order_purge_step);
    run_step(work, ShareUpdateExclusiveLock, erase_step);
    if (!in_time)
        return !run_step(work, ShareUpdateExclusiveLock, order_purge_step);
    for (int round = 1; round < MAX_ERASING_ROUNDS && work->goes_on && await_old_snapshots(work->relid);
         round++)
        run_step(work, ShareUpdateExclusiveLock, erase_step);
    return !work->goes_on;
}

static void reorganize_table(Oid relid, MemoryContext memory)
{
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Reorganization work = {.relid = relid, .memory = memory, .relocation = relocation_create()};
    const char *name = get_rel_name(relid);
    MemoryContextSwitchTo(caller);

    PG_TRY();
    {
        bring_into_order(&work);
    }
    PG_FINALLY();
    {
        relocation_end(work.relocation);
    }
    PG_END_TRY();

    if (work.held_rows > 0)
        ereport(
            NOTICE,
            errmsg("%llu rows of table \"%s\" stay out of order", (unsigned long long)work.held_rows, name),
            errdetail("Other transactions were changing or locking them."));
    if (!erase_dead_rows(&work))
        ereport(NOTICE, errmsg("the file of table \"%s\" may still hold values of deleted rows", name),
                errdetail("Older transactions are still open, or the disk is full."),
                errhint("Call strata.reorganize again when those have ended."));
}

PG_FUNCTION_INFO_V1(strata_reorganize);
Datum strata_reorganize(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(0))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the table must not be NULL"));
    PreventCommandIfReadOnly("strata.reorganize()");
    if (!fcinfo->context || !IsA(fcinfo->context, CallContext) || ((CallContext *)fcinfo->context)->atomic ||
        IsSubTransaction())
        ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
                errmsg("strata.reorganize cannot run inside a transaction block or a function"),
                errdetail("It commits after each step."));

    SPI_connect_ext(SPI_OPT_NONATOMIC);
    List *tables = owned_tables_under(PG_GETARG_OID(0), AccessShareLock, false);
    if (isOtherTempNamespace(get_rel_namespace(PG_GETARG_OID(0))))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot reorganize temporary tables of other sessions"));
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata reorganize", ALLOCSET_DEFAULT_SIZES);
    next_transaction();
    for (int i = 0; i < list_length(tables); i++) {
        reorganize_table(list_nth_oid(tables, i), memory);
        MemoryContextReset(memory);
    }
    SPI_finish();
    PG_RETURN_VOID();
}
