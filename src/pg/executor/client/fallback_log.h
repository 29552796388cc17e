/* Counts the cluster's fallbacks. The engine cannot: it may be their cause. */
#ifndef STRATA_PG_EXECUTOR_CLIENT_FALLBACK_LOG_H
#define STRATA_PG_EXECUTOR_CLIENT_FALLBACK_LOG_H

#include "datatype/timestamp.h"

typedef struct FallbackLog {
    TimestampTz server_start; /* a file from before it, or from another cluster, counts for nothing */
    int64 count;
    char last_reason[256];
} FallbackLog;

/* Neither raises an error: a query must not fail for the sake of a counter. */
void fallback_log_add(const char *reason);
FallbackLog fallback_log_read(void);

#define MAX_QUERY_FALLBACKS 1024

/* The runs of a top-level statement that had one reason. In a SECURITY DEFINER function, the role is its
 * owner. */
typedef struct QueryFallback {
    Oid role;
    Oid database;
    int64 query_id;
    bool planned;   /* the planner kept the work from the engine; otherwise the engine gave no answer */
    bool disclosed; /* the role could read all that the statement's tables hold */
    char reason[230];
    TimestampTz last_time; /* 0 in an unused entry */
    int64 count;
} QueryFallback;

/* Counts one for the running statement. Where the log is full, an old entry makes room. */
void query_fallback_add(const char *reason, bool planned, bool disclosed);
/* Fills MAX_QUERY_FALLBACKS entries. */
void query_fallbacks_read(QueryFallback *entries);

#endif
