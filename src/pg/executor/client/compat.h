/* Differences between PostgreSQL's versions. */
#ifndef STRATA_EXECUTOR_COMPAT_H
#define STRATA_EXECUTOR_COMPAT_H

#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/acl.h"
#include "utils/datetime.h"
#include "utils/rangetypes.h"
#include "utils/wait_event.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM >= 180000
#define RUN_ONCE_PARAMETER
#define RUN_ONCE_ARGUMENT
#else
#define RUN_ONCE_PARAMETER , bool execute_once
#define RUN_ONCE_ARGUMENT , execute_once
#endif

static inline RangeType *range_between(TypeCacheEntry *type, RangeBound *lower, RangeBound *upper)
{
#if PG_VERSION_NUM >= 160000
    return make_range(type, lower, upper, false, NULL);
#else
    return make_range(type, lower, upper, false);
#endif
}

static inline uint32 engine_wait_event(void)
{
#if PG_VERSION_NUM >= 170000
    return WaitEventExtensionNew("StrataEngine");
#else
    return PG_WAIT_EXTENSION;
#endif
}

static inline bool function_is_executable(Oid function)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#else
    return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/* True for a fixed `offset`. Otherwise sets `rules`, to NULL if the name's meaning has changed. May raise. */
static inline bool zone_by_name(char *name, int *offset, pg_tz **rules)
{
    pg_tz *found = NULL;
#if PG_VERSION_NUM >= 160000
    int type = DecodeTimezoneName(name, offset, &found);
    *rules = type == TZNAME_ZONE ? found : NULL;
    return type == TZNAME_FIXED_OFFSET;
#else
    int type =
        DecodeTimezoneAbbrev(0, downcase_truncate_identifier(name, (int)strlen(name), false), offset, &found);
    bool is_fixed = type == TZ || type == DTZ;
    *rules = is_fixed || type == DYNTZ ? NULL : pg_tzset(name);
    return is_fixed;
#endif
}

#endif
