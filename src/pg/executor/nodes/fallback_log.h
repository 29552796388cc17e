/* Counts the cluster's fallbacks. The engine cannot: it may be their cause. */
#ifndef STRATA_EXECUTOR_FALLBACK_LOG_H
#define STRATA_EXECUTOR_FALLBACK_LOG_H

typedef struct FallbackLog {
    int64 count;
    char last_reason[256];
} FallbackLog;

/* None of these raises an error: a query must not fail for the sake of a counter. */
void fallback_log_add(const char *reason);
FallbackLog fallback_log_read(void);
void fallback_log_reset(void);

#endif
