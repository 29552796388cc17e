/*
 * The sealer: a background worker that vacuums the changed groups of a few tables, and ends. It waits for no
 * table's lock, and takes none that keeps a writer, ANALYZE or CREATE INDEX waiting.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "pg/table/page/access_method.h"
#include "pg/table/page/space.h"
#include "pg/table/vacuum/vacuum.h"
#include "pg/table/write/sealer_call.h"

/* With more left, old snapshots are in the way or more changes have come. The worker then tries again. */
#define FEW_STATE_PAGES 32
#define MAX_ROUNDS 3
#define PAUSE_STEP_MS 50
#define PAUSE_PER_WORK 4

PGDLLEXPORT void strata_sealer_main(Datum unused);

/* DROP DATABASE and CREATE DATABASE hold this lock while they wait for other sessions to end. */
static bool database_is_wanted(void)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
}

/* Returns whether another step follows. The last sets `*left`, unless somebody else has the table. */
static bool take_step(Oid relid, ChangeWalk *walk, uint32 *left)
{
    bool goes_on = false;
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    Relation relation = upkeep_try_lock(relid) && ConditionalLockRelationOid(relid, AccessShareLock)
                            ? try_relation_open(relid, NoLock)
                            : NULL;
    if (relation && relation_is_strata(relation) && !RelationUsesLocalBuffers(relation)) {
        pgstat_report_activity(STATE_RUNNING, psprintf("sealing %s", RelationGetRelationName(relation)));
        goes_on = vacuum_changed_group(relation, walk);
        *left = goes_on ? 0 : count_foldable_pages(relation);
    }
    /* In this order, so that a VACUUM that was waiting finds the table unlocked. */
    if (relation)
        relation_close(relation, AccessShareLock);
    CommitTransactionCommand();
    return goes_on;
}

/* Each group is a transaction, so nobody waits for more than one. Returns how many state pages are left. */
static uint32 seal_table(Oid relid)
{
    ChangeWalk walk = {0};
    uint32 left = 0;
    while (!database_is_wanted() && take_step(relid, &walk, &left))
        continue;
    return left;
}

/* No other worker starts meanwhile, so one that gets nowhere takes only a fifth of a core. */
static void pause_after(TimestampTz start)
{
    long left = TimestampDifferenceMilliseconds(start, GetCurrentTimestamp()) * PAUSE_PER_WORK;
    pgstat_report_activity(STATE_IDLE, NULL);
    for (; left >= 0 && !database_is_wanted(); left -= PAUSE_STEP_MS) {
        (void)WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, PAUSE_STEP_MS, PG_WAIT_EXTENSION);
        CHECK_FOR_INTERRUPTS();
    }
}

void strata_sealer_main(Datum unused)
{
    SealerJob job;
    memcpy(&job, MyBgworkerEntry->bgw_extra, sizeof job);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnectionByOid(job.database, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
    SetConfigOption("lock_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
    SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);

    for (int round = 0; round < MAX_ROUNDS && job.count > 0; round++) {
        TimestampTz start = GetCurrentTimestamp();
        int unfinished = 0;
        for (int i = 0; i < job.count; i++) {
            LOCKTAG tag = sealer_lock_tag(job.tables[i]);
            if (round == 0 && LockAcquire(&tag, ExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
                continue;
            if (seal_table(job.tables[i]) > FEW_STATE_PAGES)
                job.tables[unfinished++] = job.tables[i];
            else
                LockRelease(&tag, ExclusiveLock, true);
        }
        job.count = unfinished;
        if (unfinished > 0)
            pause_after(start);
    }
}
