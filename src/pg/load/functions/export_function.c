/* strata.export. The file is written under a hidden name beside its own, and renamed once it is on disk. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "commands/progress.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "pg/load/arrow/arrow_writer.h"
#include "pg/load/input/options.h"
#include "pg/table/page/directory.h"

static FileFormat format_of(const char *path)
{
    if (path_has_extension(path, "parquet"))
        return FORMAT_PARQUET;
    if (path_has_extension(path, "arrow") || path_has_extension(path, "feather"))
        return FORMAT_ARROW;
    if (path_has_extension(path, "arrows"))
        return FORMAT_ARROW_STREAM;
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("the name of file \"%s\" tells no format", path),
            errhint("End it in .parquet, .arrow, .feather or .arrows. COPY writes CSV."));
}

static void check_may_write(const char *path)
{
    struct stat status;
    if (!has_privs_of_role(GetUserId(), ROLE_PG_WRITE_SERVER_FILES))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to export to a file"),
                errdetail("Only roles with privileges of the \"pg_write_server_files\" role may."));
    if (!is_absolute_path(path))
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("relative path not allowed for strata.export"));
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a regular file", path));
    if (access(path, W_OK) != 0 && errno != ENOENT)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\" for writing: %m", path));
}

/* Others may read it, as they may what COPY writes, unless it replaces a file that they may not. */
static char *create_draft(const char *path)
{
    char *draft =
        psprintf("%.*s/.strata-%016llx.tmp", (int)(last_dir_separator(path) - path), path, random_id().low);
    struct stat old;
    mode_t mode = stat(path, &old) == 0 ? old.st_mode & ACCESSPERMS : S_IRUSR | S_IRGRP | S_IROTH;

    int file = OpenTransientFile(draft, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\" for writing: %m", path),
                errhint("The server writes the file, as its own user."));
    (void)fchmod(file, mode | S_IRUSR | S_IWUSR);
    CloseTransientFile(file);
    return draft;
}

static void remove_draft(int code, Datum draft)
{
    unlink(DatumGetCString(draft));
}

static uint64 write_rows(SPIPlanPtr plan, FileFormat format, const char *path, const char *draft)
{
    SPIExecuteOptions options = {.dest = arrow_writer_create(format, path, draft)};

    pgstat_progress_start_command(PROGRESS_COMMAND_COPY, InvalidOid);
    pgstat_progress_update_param(PROGRESS_COPY_COMMAND, PROGRESS_COPY_COMMAND_TO);
    pgstat_progress_update_param(PROGRESS_COPY_TYPE, PROGRESS_COPY_TYPE_FILE);

    int result = SPI_execute_plan_extended(plan, &options);
    if (result < 0)
        elog(ERROR, "could not run the query: %s", SPI_result_code_string(result));

    uint64 rows = arrow_writer_end(options.dest);
    durable_rename(draft, path, ERROR);
    pgstat_progress_end_command();
    return rows;
}

PG_FUNCTION_INFO_V1(strata_export);
Datum strata_export(PG_FUNCTION_ARGS)
{
    const char *query = text_to_cstring(PG_GETARG_TEXT_PP(0)), *path = text_to_cstring(PG_GETARG_TEXT_PP(1));
    volatile uint64 rows = 0;

    check_may_write(path);
    FileFormat format = format_of(path);
    SPI_connect();

    SPIPlanPtr plan = SPI_prepare_cursor(query, 0, NULL, CURSOR_OPT_PARALLEL_OK);
    if (!plan || !SPI_is_cursor_plan(plan))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("strata.export needs one query that returns rows"));

    const char *draft = create_draft(path);
    PG_ENSURE_ERROR_CLEANUP(remove_draft, CStringGetDatum(draft));
    {
        rows = write_rows(plan, format, path, draft);
    }
    PG_END_ENSURE_ERROR_CLEANUP(remove_draft, CStringGetDatum(draft));
    SPI_finish();
    PG_RETURN_INT64((int64)rows);
}
