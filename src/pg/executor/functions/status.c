/* The function behind the view strata.engine_status. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "pg/executor/client/client.h"
#include "pg/executor/client/fallback_log.h"
#include "pg/executor/client/launcher.h"

#define MAX_COLUMNS 32

typedef struct StatusRow {
    Datum values[MAX_COLUMNS];
    bool nulls[MAX_COLUMNS];
    int count;
} StatusRow;

static void add_column(StatusRow *row, Datum value, bool is_known)
{
    row->values[row->count] = value;
    row->nulls[row->count++] = !is_known;
}

static void add_figure(StatusRow *row, u64 value, bool is_known)
{
    add_column(row, Int64GetDatum((int64)value), is_known);
}

static void add_text(StatusRow *row, const char *value, Size room)
{
    add_column(row, PointerGetDatum(cstring_to_text_with_len(value, (int)strnlen(value, room))),
               value[0] != '\0');
}

static bool ask_status(Conversation *conversation, void *status)
{
    client_write_header(&conversation->outgoing, LOAD_AS_NEEDED);
    if (!client_exchange(conversation, MESSAGE_STATUS))
        return false;
    const EngineStatus *answer = reader_take(&conversation->incoming.body, 1, sizeof *answer);
    if (conversation->incoming.kind != MESSAGE_STATUS || !answer) {
        conversation->failure = "the engine sent an invalid status";
        return false;
    }
    *(EngineStatus *)status = *answer;
    return true;
}

PG_FUNCTION_INFO_V1(strata_engine_status);

/*
 * If the engine cannot be reached, last_fallback says why and the rest of its figures are NULL.
 * What a query adds to a count, or to the memory in use, depends on rows that its role may not see. So a
 * role without pg_read_all_stats gets only what follows from the host and the settings.
 */
Datum strata_engine_status(PG_FUNCTION_ARGS)
{
    EngineStatus status = {0};
    Conversation *conversation = palloc(sizeof *conversation);
    bool known = client_converse(conversation, ask_status, &status);
    bool sees_work = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
    FallbackLog fallbacks = sees_work ? fallback_log_read() : (FallbackLog){0};
    if (!known)
        strlcpy(fallbacks.last_reason, conversation->failure, sizeof fallbacks.last_reason);

    StatusRow row = {0};
    add_column(&row, Int32GetDatum((int32)status.pid), known);
    add_text(&row, status.device, sizeof status.device);
    add_text(&row, status.driver, sizeof status.driver);
    add_text(&row, status.gpu_problem, sizeof status.gpu_problem);
    add_column(&row, Float8GetDatum(status.startup_ms), known);
    add_figure(&row, status.threads, known);
    add_figure(&row, status.gpu_budget, known);
    add_figure(&row, status.gpu_used, known && sees_work);
    add_figure(&row, status.gpu_peak, known && sees_work);
    add_figure(&row, status.host_budget, known);
    const u64 work[] = {status.host_used,  status.cpu_queries,  status.gpu_queries,
                        status.cache_hits, status.cache_misses, status.compiles};
    for (Size i = 0; i < lengthof(work); i++)
        add_figure(&row, work[i], known && sees_work);
    add_figure(&row, fallbacks.count, sees_work);
    add_text(&row, fallbacks.last_reason, sizeof fallbacks.last_reason);
    add_figure(&row, launcher_restarts(), sees_work);

    TupleDesc descriptor;
    if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE ||
        descriptor->natts != row.count)
        elog(ERROR, "strata.engine_status does not match the library");
    PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), row.values, row.nulls)));
}
