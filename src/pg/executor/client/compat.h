/* Differences between PostgreSQL's versions. */
#ifndef STRATA_PG_EXECUTOR_CLIENT_COMPAT_H
#define STRATA_PG_EXECUTOR_CLIENT_COMPAT_H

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

#if PG_VERSION_NUM >= 170000
#define merge_action_has_target(action) ((action)->matchKind != MERGE_WHEN_NOT_MATCHED_BY_TARGET)
#define merge_action_is_matched(action) ((action)->matchKind == MERGE_WHEN_MATCHED)
#else
#define merge_action_has_target(action) ((action)->matched)
#define merge_action_is_matched(action) ((action)->matched)
#endif

#if PG_VERSION_NUM >= 160000
#define root_to_partition_map(partition, estate) ExecGetRootToChildMap(partition, estate)
#define insert_index_entries(target, slot, estate)                                                           \
    ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL, false)
#else
#define root_to_partition_map(partition, estate) ((partition)->ri_RootToPartitionMap)
#define insert_index_entries(target, slot, estate)                                                           \
    ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL)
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
