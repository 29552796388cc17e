/*
 * Assembles the access method, and watches statements start and finish. Those hooks are in time: the library
 * is loaded before a strata table can be planned or can take a row.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "pg/table/am/handler.h"
#include "pg/table/am/table_file.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/row/slot.h"
#include "pg/table/scan/bitmap_scan.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/scan/index_build.h"
#include "pg/table/scan/prefetch_guard.h"
#include "pg/table/scan/sample.h"
#include "pg/table/scan/scan.h"
#include "pg/table/scan/scan_columns.h"
#include "pg/table/scan/segment_list.h"
#include "pg/table/segment/loader.h"
#include "pg/table/vacuum/cluster.h"
#include "pg/table/vacuum/vacuum.h"
#include "pg/table/write/modify.h"
#include "pg/table/write/sealer_call.h"
#include "pg/table/write/writing_statement.h"

static ExecutorStart_hook_type next_start_hook;
static ExecutorFinish_hook_type next_finish_hook;

PG_FUNCTION_INFO_V1(strata_handler);
Datum strata_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(&table_routine);
}

static const TupleTableSlotOps *slot_callbacks(Relation relation)
{
    return &row_slot_ops;
}

static void start_statement(QueryDesc *query, int flags)
{
    /* Workers cannot see rows that are in the leader's memory. */
    if (query->plannedstmt->parallelModeNeeded)
        loader_flush_all();
    (next_start_hook ? next_start_hook : standard_ExecutorStart)(query, flags);
    prefetch_guard_watch(query);
    scan_columns_watch(query);
    writing_statement_watch(query);
}

/* Commit would flush the rows anyway; this gives up their memory and their claim sooner. */
static void finish_statement(QueryDesc *query)
{
    (next_finish_hook ? next_finish_hook : standard_ExecutorFinish)(query);
    if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE)
        loader_flush_command(query->estate->es_output_cid);
}

void storage_init(void)
{
    table_routine.slot_callbacks = slot_callbacks;
    scan_add_callbacks(&table_routine);
    sample_add_callbacks(&table_routine);
    bitmap_scan_add_callbacks(&table_routine);
    fetch_add_callbacks(&table_routine);
    modify_add_callbacks(&table_routine);
    index_build_add_callbacks(&table_routine);
    table_file_add_callbacks(&table_routine);
    vacuum_add_callbacks(&table_routine);
    cluster_add_callbacks(&table_routine);

    page_init_module();
    loader_init_module();
    sealer_call_init_module();
    column_options_init_module();
    segment_list_init_module();

    next_start_hook = ExecutorStart_hook;
    ExecutorStart_hook = start_statement;
    next_finish_hook = ExecutorFinish_hook;
    ExecutorFinish_hook = finish_statement;
}
