/*
 * strata.import. The leader checks the files against the table, and then takes its share of them like any
 * worker. Triggers, indexes and change streams are its alone.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "commands/progress.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "pg/load/arrow/arrow_reader.h"
#include "pg/load/arrow/new_table.h"
#include "pg/load/target/revisit.h"
#include "pg/load/target/survey.h"
#include "pg/load/text/text_reader.h"

enum {
    PART_JOB,
    PART_FILES,
    PART_PATHS,
    PART_PIECES,
    PART_LEAVES,
    PART_ROUTING_COLUMNS,
    PART_COUNT,
};

typedef struct ImportJob {
    Oid relid;
    CommandId command;
    int encoding;
    int file_count;
    int leaf_count;
    Shares shares;
    TextCursor cursor;
    char options[FLEXIBLE_ARRAY_MEMBER];
} ImportJob;

/* What the leader finds out before any row is read. */
typedef struct ImportPlan {
    ImportJob *job;
    ArrowProcess *process; /* NULL for text */
    ArrowContents contents;
    TableSurvey survey;
    int workers;
} ImportPlan;

PGDLLEXPORT void strata_import_worker(dsm_segment *segment, shm_toc *contents);

static void init_import(Import *import, FileList files, const ImportJob *job)
{
    *import =
        (Import){.files = files,
                 .options = import_options_parse(job->options, file_list_path(&files, 0), job->encoding)};
    import->place = (Place){.paths = palloc(files.count * sizeof(char *)),
                            .unit = import->options.is_text ? "line" : "row"};
    for (int file = 0; file < files.count; file++)
        import->place.paths[file] = file_list_path(&files, file);
}

static void open_segment_sink(Import *import)
{
    Crew *crew = import->crew;
    const ImportJob *job = crew->parts[PART_JOB];

    import->writer = segment_writer_create(crew, crew->parts[PART_LEAVES], job->leaf_count, job->command);
    import->segments = segment_sink_create(import->insertion, &import->place, import->writer,
                                           crew->parts[PART_ROUTING_COLUMNS]);
}

static void read_share(Import *import, ArrowProcess *process)
{
    ImportJob *job = import->crew->parts[PART_JOB];

    import->slot =
        ExecInitExtraTupleSlot(import->insertion->estate, RelationGetDescr(import->table), &TTSOpsVirtual);
    place_show(&import->place);
    if (process) {
        arrow_read(import, process, import->crew->parts[PART_PIECES], &job->shares);
        arrow_process_stop(process);
    } else {
        text_read(import, &job->cursor);
    }
    if (import->writer)
        segment_writer_finish(import->writer);
    else
        row_sink_end(import->rows);
    place_hide(&import->place);
    import_count(import, 0);
}

void strata_import_worker(dsm_segment *segment, shm_toc *contents)
{
    Crew *crew = crew_join(segment, contents);
    const ImportJob *job = crew->parts[PART_JOB];
    Import import;

    init_import(&import,
                (FileList){.files = crew->parts[PART_FILES],
                           .count = job->file_count,
                           .text = crew->parts[PART_PATHS]},
                job);
    import.crew = crew;
    import.table = table_open(job->relid, RowExclusiveLock);
    import.insertion = insertion_begin(import.table, job->command);
    open_segment_sink(&import);
    read_share(&import, import.options.is_text ? NULL : arrow_process_start());
    insertion_end(import.insertion);
    table_close(import.table, NoLock);
    crew_leave(crew);
}

static Crew *start_crew(const Import *import, const ImportPlan *plan)
{
    CrewPart parts[PART_COUNT] = {
        [PART_JOB] = {plan->job, sizeof(ImportJob) + strlen(plan->job->options) + 1},
        [PART_FILES] = {import->files.files, import->files.count * sizeof(InputFile)},
        [PART_PATHS] = {import->files.text, import->files.text_size},
        [PART_PIECES] = {plan->contents.pieces, plan->contents.piece_count * sizeof(ArrowPiece)},
        [PART_LEAVES] = {plan->survey.leaves, plan->survey.leaf_count * sizeof(LoadedTable)},
        [PART_ROUTING_COLUMNS] = {plan->survey.routing_columns,
                                  RelationGetNumberOfAttributes(import->table)}};

    pgstat_progress_start_command(PROGRESS_COMMAND_COPY, RelationGetRelid(import->table));
    pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_FROM);
    pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_FILE);
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_TOTAL, (int64)import->files.bytes);

    Crew *crew = crew_start("strata_import_worker", plan->workers, parts, PART_COUNT);
    crew->rows_parameter = PROGRESS_COPY_TUPLES_PROCESSED;
    crew->done_parameter = PROGRESS_COPY_BYTES_PROCESSED;
    return crew;
}

static void explain_plan(const TableSurvey *survey, const Crew *crew)
{
    if (survey->needs_rows)
        ereport(DEBUG1, errmsg("importing row by row, because %s", survey->needs_rows));
    else if (survey->needs_leader)
        ereport(DEBUG1, errmsg("importing as segments without workers, because %s", survey->needs_leader));
    else
        ereport(DEBUG1, errmsg("importing as segments with %d workers", crew->workers));
}

static void plan_work(const Import *import, ImportPlan *plan, const Bitmapset *supplied)
{
    ImportJob *job = plan->job;
    double segments =
        plan->process ? Min(plan->contents.segments, plan->contents.piece_count) : text_segments(import);

    plan->survey = survey_table(import->table, supplied);
    plan->workers = plan->survey.needs_leader ? 0 : crew_choose_workers(import->options.workers, segments);
    job->relid = RelationGetRelid(import->table);
    job->command = import->insertion->command;
    job->file_count = import->files.count;
    job->leaf_count = plan->survey.leaf_count;
    shares_init(&job->shares, plan->contents.piece_count, plan->contents.segments);
    text_cursor_init(&job->cursor, import, plan->workers);
}

/* A statement's trigger may change the partitions, so they are surveyed after it. */
static uint64 load_files(Import *import, ImportPlan *plan, const Bitmapset *supplied)
{
    GetCurrentTransactionId();
    CommandCounterIncrement();
    import->insertion = insertion_begin(import->table, GetCurrentCommandId(true));
    insertion_begin_statement(import->insertion);
    plan_work(import, plan, supplied);

    import->crew = start_crew(import, plan);
    explain_plan(&plan->survey, import->crew);
    if (plan->survey.needs_rows)
        import->rows = row_sink_create(import->insertion, &import->place, !plan->survey.sees_own_rows);
    else
        open_segment_sink(import);
    read_share(import, plan->process);
    if (import->writer)
        segment_writer_await(import->writer);
    text_report_skipped(import, &((ImportJob *)import->crew->parts[PART_JOB])->cursor);

    uint64 rows = crew_end(import->crew);
    place_show(&import->place);
    revisit_segments(import->crew, import->insertion, plan->survey.leaves, plan->survey.leaf_count,
                     &import->place);
    place_hide(&import->place);
    insertion_end_statement(import->insertion);
    insertion_end(import->insertion);
    pgstat_progress_end_command();
    CommandCounterIncrement();
    return rows;
}

static Relation open_table(RangeVar *name, Import *import, const ImportPlan *plan)
{
    Relation table = table_openrv_extended(name, RowExclusiveLock, true);
    if (table)
        return table;
    if (import->options.is_text)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation \"%s\" does not exist", name->relname),
                errhint("Only a Parquet or an Arrow file has the types to create it from."));
    new_table_create(name, import, plan->contents.schemas);
    return table_openrv(name, RowExclusiveLock);
}

static ImportJob *create_job(const char *options)
{
    ImportJob *job = palloc0(sizeof *job + strlen(options) + 1);
    job->encoding = pg_get_client_encoding();
    memcpy(job->options, options, strlen(options));
    return job;
}

static uint64 import_files(RangeVar *name, const char *path, const char *options)
{
    ImportPlan plan = {.job = create_job(options)};
    Import import;

    init_import(&import, file_list_find(path), plan.job);
    if (!import.options.is_text) {
        plan.process = arrow_process_start();
        plan.contents = arrow_list_contents(&import, plan.process);
    }
    import.table = open_table(name, &import, &plan);

    SuppliedColumns supplied =
        plan.process ? arrow_supplied_columns(&import, &plan.contents) : text_supplied_columns(&import);
    insertion_check_allowed(import.table, supplied.by_some);

    uint64 rows = load_files(&import, &plan, supplied.by_all);
    table_close(import.table, NoLock);
    return rows;
}

PG_FUNCTION_INFO_V1(strata_import);
Datum strata_import(PG_FUNCTION_ARGS)
{
    if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to import from a file"),
                errdetail("Only roles with privileges of the \"pg_read_server_files\" role may."));
    PreventCommandIfParallelMode("strata.import()");

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata import", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    uint64 rows = import_files(makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0))),
                               text_to_cstring(PG_GETARG_TEXT_PP(1)), text_to_cstring(PG_GETARG_TEXT_PP(2)));
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    PG_RETURN_INT64((int64)rows);
}
