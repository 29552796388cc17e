/* Every difference between PostgreSQL 15, 16, 17 and 18 that loading meets. */
#ifndef STRATA_PG_LOAD_TARGET_COMPAT_H
#define STRATA_PG_LOAD_TARGET_COMPAT_H

#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
#include "executor/executor.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"

#include "pg/table/page/compat.h"

#if PG_VERSION_NUM >= 160000
#define insert_privileges(item) ((item)->p_perminfo)
#define check_privileges(parse) ExecCheckPermissions((parse)->p_rtable, (parse)->p_rteperminfos, true)
#define root_to_leaf_map(leaf, estate) ExecGetRootToChildMap(leaf, estate)
#define insert_index_entries(leaf, slot, estate)                                                             \
    ExecInsertIndexTuples(leaf, slot, estate, false, false, NULL, NIL, false)
#define parse_type_name(text) typeStringToTypeName(text, NULL)
#define has_default_marker(options) ((options)->default_print != NULL)
#else
#define insert_privileges(item) ((item)->p_rte)
#define check_privileges(parse) ExecCheckRTPerms((parse)->p_rtable, true)
#define root_to_leaf_map(leaf, estate) ((leaf)->ri_RootToPartitionMap)
#define insert_index_entries(leaf, slot, estate)                                                             \
    ExecInsertIndexTuples(leaf, slot, estate, false, false, NULL, NIL)
#define parse_type_name(text) typeStringToTypeName(text)
#define has_default_marker(options) false
#endif

#if PG_VERSION_NUM >= 180000
#define init_range_table(estate, parse)                                                                      \
    ExecInitRangeTable(estate, (parse)->p_rtable, (parse)->p_rteperminfos, bms_make_singleton(1))
#define check_insert_target(target) CheckValidResultRel(target, CMD_INSERT, ONCONFLICT_NONE, NIL)
#elif PG_VERSION_NUM >= 170000
#define init_range_table(estate, parse) ExecInitRangeTable(estate, (parse)->p_rtable, (parse)->p_rteperminfos)
#define check_insert_target(target) CheckValidResultRel(target, CMD_INSERT, NIL)
#elif PG_VERSION_NUM >= 160000
#define init_range_table(estate, parse) ExecInitRangeTable(estate, (parse)->p_rtable, (parse)->p_rteperminfos)
#define check_insert_target(target) CheckValidResultRel(target, CMD_INSERT)
#else
#define init_range_table(estate, parse) ExecInitRangeTable(estate, (parse)->p_rtable)
#define check_insert_target(target) CheckValidResultRel(target, CMD_INSERT)
#endif

#if PG_VERSION_NUM >= 180000
#define reject_limit(options) ((uint64)(options)->reject_limit)
#define is_silent(options) ((options)->log_verbosity == COPY_LOG_VERBOSITY_SILENT)
#else
#define reject_limit(options) UINT64CONST(0)
#define is_silent(options) false
#endif

#if PG_VERSION_NUM >= 170000
#define PARTITIONED_TABLES_HAVE_METHODS true
#define report_skipped_rows(rows) pgstat_progress_update_param(PROGRESS_COPY_TUPLES_SKIPPED, (int64)(rows))
#else
#define PARTITIONED_TABLES_HAVE_METHODS false
#define report_skipped_rows(rows) ((void)(rows))
#endif

/* Whether ON_ERROR has rejected the row that was just parsed. It asks only once. */
static inline bool take_soft_error(CopyFromState parser)
{
#if PG_VERSION_NUM >= 170000
    if (parser->escontext && parser->escontext->error_occurred) {
        parser->escontext->error_occurred = false;
        return true;
    }
#endif
    return false;
}

#endif
