/* The function behind the view strata.fallbacks. */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/executor/client/fallback_log.h"

/* A reason may name an object of another database, in that one's encoding. */
static Datum reason_text(QueryFallback *entry)
{
    int length = (int)strnlen(entry->reason, sizeof entry->reason);
    return PointerGetDatum(cstring_to_text_with_len(
        entry->reason, pg_encoding_verifymbstr(GetDatabaseEncoding(), entry->reason, length)));
}

/* That a statement fell back, and how often, can depend on rows that its role may not see. */
PG_FUNCTION_INFO_V1(strata_fallbacks);
Datum strata_fallbacks(PG_FUNCTION_ARGS)
{
    ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
    QueryFallback *entries = palloc(MAX_QUERY_FALLBACKS * sizeof *entries);
    InitMaterializedSRF(fcinfo, 0);
    query_fallbacks_read(entries);

    for (QueryFallback *entry = entries; entry < entries + MAX_QUERY_FALLBACKS; entry++) {
        if (entry->count == 0 || !(sees_all || (entry->role == GetUserId() && entry->disclosed)))
            continue;
        Datum values[] = {ObjectIdGetDatum(entry->role),
                          ObjectIdGetDatum(entry->database),
                          Int64GetDatum(entry->query_id),
                          CStringGetTextDatum(entry->planned ? "planning" : "execution"),
                          reason_text(entry),
                          Int64GetDatum(entry->count),
                          TimestampTzGetDatum(entry->last_time)};
        bool nulls[lengthof(values)] = {[2] = entry->query_id == 0};
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    PG_RETURN_VOID();
}
