/*
 * The rows are cut into runs, which are taken in order, so the answered ones are always the first. The
 * workers last for one request and within one subtransaction, whose abort ends them.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "utils/dsa.h"
#include "utils/snapmgr.h"

#include "pg/executor/values/lookup_workers.h"
#include "pg/executor/values/trap.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/emit/types.h"
#include "pg/table/segment/loader.h"

#define RUN_SECONDS 0.001
#define MOST_RUN_ROWS 4096

enum {
    KEY_JOB,
    KEY_FUNCTION,
    KEY_PARAMS,
    KEY_VALUES,
    KEY_BYTES,
    KEY_AREA,
    KEY_COUNT
};

/* The values, and then the bytes. */
typedef struct AnsweredRun {
    dsa_pointer memory;
    u64 count;
    u64 byte_count;
} AnsweredRun;

typedef struct LookupJob {
    Rows arguments; /* but for its pointers */
    u64 run_rows;
    u64 run_count;
    pg_atomic_uint64 next_run;
    pg_atomic_uint64 answer_bytes;
    AnsweredRun runs[FLEXIBLE_ARRAY_MEMBER];
} LookupJob;

typedef struct Leader {
    Lookups *lookups;
    RowsBuilder run; /* these two are freed whatever happens */
    RowsBuilder gathered;
} Leader;

PGDLLEXPORT void strata_lookup_worker(dsm_segment *segment, shm_toc *contents);

bool lookup_workers_are_allowed(void)
{
    return IsUnderPostmaster && max_parallel_workers_per_gather > 0 && !IsParallelWorker() &&
           ActiveSnapshotSet() && trap_can_run_anything();
}

static void raise_if_failed(const RowsBuilder *builder)
{
    if (rows_builder_failed(builder))
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

static AnsweredRun publish(dsa_area *area, const RowsBuilder *builder)
{
    raise_if_failed(builder);

    Rows rows = rows_built(builder);
    Size size = rows.count * sizeof(Value);
    AnsweredRun run = {dsa_allocate_extended(area, size + rows.byte_count, DSA_ALLOC_HUGE), rows.count,
                       rows.byte_count};
    char *memory = memcpy(dsa_get_address(area, run.memory), rows.values, size);
    if (rows.byte_count > 0)
        memcpy(memory + size, rows.bytes, rows.byte_count);
    return run;
}

/* `lookups` has all of the job's rows, and the builder is this process's own. */
static void answer_runs(LookupJob *job, dsa_area *area, Lookups lookups, RowsBuilder *builder)
{
    const Rows all = *lookups.arguments;
    Rows part = all;

    lookups.arguments = &part;
    lookups.answers = builder;
    while (pg_atomic_read_u64(&job->answer_bytes) <= ANSWER_BYTES) {
        u64 run = pg_atomic_fetch_add_u64(&job->next_run, 1);
        if (run >= job->run_count)
            break;

        part.values = rows_value(&all, run * job->run_rows, 0);
        part.count = Min(job->run_rows, all.count - run * job->run_rows);
        builder->width = 1;
        builder->count = builder->values.size = builder->bytes.size = 0;
        lookups_answer(&lookups);
        job->runs[run] = publish(area, builder);
        pg_atomic_fetch_add_u64(&job->answer_bytes, (int64)builder->bytes.size);
    }
}

void strata_lookup_worker(dsm_segment *segment, shm_toc *contents)
{
    LookupJob *job = shm_toc_lookup(contents, KEY_JOB, false);
    char *params = shm_toc_lookup(contents, KEY_PARAMS, false);
    Rows arguments = job->arguments;
    Lookups lookups = {stringToNode(shm_toc_lookup(contents, KEY_FUNCTION, false)), RestoreParamList(&params),
                       &arguments};
    RowsBuilder builder = {0};

    arguments.values = shm_toc_lookup(contents, KEY_VALUES, false);
    arguments.bytes = shm_toc_lookup(contents, KEY_BYTES, false);
    if (!lookups_prepare(&lookups))
        elog(ERROR, "a worker got invalid operands");

    dsa_area *area = dsa_attach_in_place(shm_toc_lookup(contents, KEY_AREA, false), segment);
    answer_runs(job, area, lookups, &builder);
    dsa_detach(area);
}

/* Fills the context's shared memory. The job's counts are the caller's to set. */
static void share(ParallelContext *context, const Lookups *lookups, const Rows *rows, u64 run_count)
{
    const char *function = nodeToString(lookups->function);
    const void *contents[KEY_COUNT] = {
        [KEY_FUNCTION] = function, [KEY_VALUES] = rows->values, [KEY_BYTES] = rows->bytes};
    const Size sizes[KEY_COUNT] = {[KEY_JOB] = sizeof(LookupJob) + run_count * sizeof(AnsweredRun),
                                   [KEY_FUNCTION] = strlen(function) + 1,
                                   [KEY_PARAMS] = EstimateParamListSpace(lookups->params),
                                   [KEY_VALUES] = rows->count * rows->width * sizeof(Value),
                                   [KEY_BYTES] = rows->byte_count,
                                   [KEY_AREA] = dsa_minimum_size()};

    shm_toc_estimate_keys(&context->estimator, KEY_COUNT);
    for (int key = 0; key < KEY_COUNT; key++)
        shm_toc_estimate_chunk(&context->estimator, sizes[key]);
    InitializeParallelDSM(context);
    if (!context->seg)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
                errmsg("no shared memory is left for workers"));

    for (int key = 0; key < KEY_COUNT; key++) {
        char *memory = shm_toc_allocate(context->toc, sizes[key]);
        shm_toc_insert(context->toc, key, memory);
        if (contents[key])
            memcpy(memory, contents[key], sizes[key]);
        else if (key == KEY_PARAMS)
            SerializeParamList(lookups->params, &memory);
        else
            memset(memory, 0, sizes[key]);
    }
}

static void add_answers(RowsBuilder *answers, const Rows *rows, bool are_bytes)
{
    u64 start = answers->bytes.size;
    writer_append(&answers->bytes, rows->bytes, rows->byte_count);
    for (u64 row = 0; row < rows->count; row++, rows_end_row(answers)) {
        Value value = rows->values[row];
        if (value.state == VALUE_PRESENT && (are_bytes || value.is_long))
            value.offset += start;
        rows_add(answers, value);
    }
}

static bool answers_are_bytes(const Lookups *lookups)
{
    return value_type_of(exprType(lookups->function)) == TYPE_BYTES;
}

/* A run that was cut short, or never taken, is the last that counts. */
static void gather(Leader *leader, const LookupJob *job, dsa_area *area)
{
    for (const AnsweredRun *run = job->runs; run < job->runs + job->run_count && run->count > 0; run++) {
        const Value *values = dsa_get_address(area, run->memory);
        add_answers(&leader->gathered,
                    &(Rows){run->count, 1, values, (const char *)(values + run->count), run->byte_count},
                    answers_are_bytes(leader->lookups));
        if (run->count < job->run_rows)
            break;
    }
    raise_if_failed(&leader->gathered);
}

static void lead(void *argument)
{
    Leader *leader = argument;
    Lookups lookups = *leader->lookups;
    Rows rest = *lookups.arguments;
    u64 run_rows = (u64)Min(Max(RUN_SECONDS / lookups.row_seconds, 1), MOST_RUN_ROWS);

    rest.values = rows_value(&rest, lookups.answers->count, 0);
    rest.count -= lookups.answers->count;
    lookups.arguments = &rest;

    u64 run_count = (rest.count + run_rows - 1) / run_rows;
    EnterParallelMode();
    ParallelContext *context = CreateParallelContext(
        "strata", "strata_lookup_worker", (int)Min((u64)max_parallel_workers_per_gather, run_count));
    share(context, &lookups, &rest, run_count);

    LookupJob *job = shm_toc_lookup(context->toc, KEY_JOB, false);
    *job = (LookupJob){rest, run_rows, run_count};
    pg_atomic_init_u64(&job->next_run, 0);
    pg_atomic_init_u64(&job->answer_bytes, lookups.answers->bytes.size);
    dsa_area *area = dsa_create_in_place(shm_toc_lookup(context->toc, KEY_AREA, false), dsa_minimum_size(),
                                         LWTRANCHE_PARALLEL_QUERY_DSA, context->seg);

    LaunchParallelWorkers(context);
    answer_runs(job, area, lookups, &leader->run);
    WaitForParallelWorkersToFinish(context);
    trap_check_quiet();
    gather(leader, job, area);
    dsa_detach(area);
    DestroyParallelContext(context);
    ExitParallelMode();
}

void lookup_workers_answer(Lookups *lookups)
{
    Leader *leader = palloc0(sizeof *leader);

    Assert(lookups->row_seconds > 0 && !lookups->may_pause);
    if (!expr_is_parallel_safe(lookups->function))
        return;

    /* The function may read a table for which this backend holds rows. */
    loader_flush_all();
    leader->lookups = lookups;
    leader->gathered.width = 1;
    PG_TRY();
    {
        if (trap_run_anything(lead, leader)) {
            Rows gathered = rows_built(&leader->gathered);
            add_answers(lookups->answers, &gathered, answers_are_bytes(lookups));
        }
    }
    PG_FINALLY();
    {
        rows_builder_free(&leader->run);
        rows_builder_free(&leader->gathered);
    }
    PG_END_TRY();
}
