/* A call that is lost, to a full list or for want of a worker slot, is made up for by the next or by
 * autovacuum. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"

#include "pg/table/write/sealer_call.h"

#define NEW_ROWS_PER_CALL 2048
#define CHANGES_PER_CALL 4099 /* a prime, so that the tables of a repeated transaction take turns */
#define SEALER_LOCK_NUMBER 2

static SealerJob job;
static int64 changes_to_go = -1;

LOCKTAG sealer_lock_tag(Oid relid)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, SEALER_LOCK_NUMBER);
    return tag;
}

static void add_table(Relation relation)
{
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
    if (!AutoVacuumingActive() || (options && !options->autovacuum.enabled) ||
        RelationUsesLocalBuffers(relation) || job.count == lengthof(job.tables))
        return;
    for (int i = 0; i < job.count; i++)
        if (job.tables[i] == RelationGetRelid(relation))
            return;
    job.tables[job.count++] = RelationGetRelid(relation);
}

void sealer_note_new_row(Relation relation, RowNumber row)
{
    if (row % NEW_ROWS_PER_CALL == NEW_ROWS_PER_CALL - 1)
        add_table(relation);
}

/* A count starts anywhere, so that short connections call as often as long ones. */
void sealer_note_changes(Relation relation, uint32 rows)
{
    if (changes_to_go < 0)
        changes_to_go = (int64)pg_prng_uint64_range(&pg_global_prng_state, 1, CHANGES_PER_CALL);
    changes_to_go -= rows;
    if (changes_to_go > 0)
        return;
    changes_to_go = CHANGES_PER_CALL;
    add_table(relation);
}

static void drop_tables_being_sealed(void)
{
    int kept = 0;
    for (int i = 0; i < job.count; i++) {
        LOCKTAG tag = sealer_lock_tag(job.tables[i]);
        if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
            continue;
        LockRelease(&tag, ShareLock, false);
        job.tables[kept++] = job.tables[i];
    }
    job.count = kept;
}

static void start_worker(void)
{
    BackgroundWorker worker = {.bgw_name = "strata sealer",
                               .bgw_type = "strata sealer",
                               .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
                               .bgw_start_time = BgWorkerStart_RecoveryFinished,
                               .bgw_restart_time = BGW_NEVER_RESTART,
                               .bgw_library_name = "strata",
                               .bgw_function_name = "strata_sealer_main"};
    job.database = MyDatabaseId;
    memcpy(worker.bgw_extra, &job, sizeof job);
    (void)RegisterDynamicBackgroundWorker(&worker, NULL);
}

/* Nothing may fail once the transaction has committed. One that is prepared or aborts leaves its call to the
 * next. */
static void end_transaction(XactEvent event, void *unused)
{
    if (event == XACT_EVENT_PRE_COMMIT)
        drop_tables_being_sealed();
    if (event == XACT_EVENT_COMMIT && job.count > 0) {
        start_worker();
        job.count = 0;
    }
}

void sealer_call_init_module(void)
{
    RegisterXactCallback(end_transaction, NULL);
}
