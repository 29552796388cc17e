/* The StrataScan node: a table scan in the backend that reads only the columns and segments it needs. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/client/fallback_log.h"
#include "pg/executor/nodes/disclosure.h"
#include "pg/executor/nodes/nodes.h"
#include "pg/executor/values/column_range.h"
#include "pg/executor/values/trap.h"
#include "pg/planner/emit/query_plan.h"
#include "pg/planner/native/scan_path.h"
#include "pg/table/scan/scan_columns.h"
#include "pg/table/scan/table_scan.h"

/* A scan of fewer rows is quick enough without the engine, and too quick to be worth a write to the log. */
#define MIN_LOGGED_ROWS 10000

typedef struct TableScanState {
    CustomScanState base;
    ExprState *filter; /* not left to ExecScan: the other columns are decoded only for rows that pass */
    Bitmapset *filter_columns;
    Bitmapset *output_columns;
    List *bounds;     /* ExprStates */
    bool is_narrowed; /* the scan has its columns, and ranges for the current Params */
    Node *awaited;    /* a bound that has no range yet, since no row has made its InitPlan run */
    uint64 rows_read;
} TableScanState;

static List *plan_private(const CustomScanState *node, ScanPrivate item)
{
    return list_nth(((CustomScan *)node->ss.ps.plan)->custom_private, item);
}

/* PostgreSQL has compiled the expressions for a virtual slot, so they are compiled again for the table's. */
static void begin_scan(CustomScanState *node, EState *estate, int eflags)
{
    TableScanState *state = (TableScanState *)node;
    const CustomScan *plan = (CustomScan *)node->ss.ps.plan;
    Relation relation = node->ss.ss_currentRelation;
    node->ss.ps.subPlan = NIL;
    ExecInitScanTupleSlot(estate, &node->ss, RelationGetDescr(relation), table_slot_callbacks(relation));
    ExecAssignScanProjectionInfo(&node->ss);
    node->ss.ps.qual = NULL;
    state->filter = ExecInitQual(plan->scan.plan.qual, &node->ss.ps);
    /* With ranges, EXPLAIN ANALYZE and the statistics views would count the hidden rows inside them. */
    if (plan->custom_exprs && table_is_disclosed(RelationGetRelid(relation)))
        state->bounds = ExecInitExprList(plan->custom_exprs, &node->ss.ps);
    /* The target list is final only now: the planner may put a projection into a finished node. */
    int column_count = RelationGetNumberOfAttributes(relation);
    state->filter_columns = scan_columns_in(plan->scan.plan.qual, &plan->scan, column_count);
    state->output_columns = scan_columns_in(plan->scan.plan.targetlist, &plan->scan, column_count);
}

/* Ranges include their ends. The quals still see every row that the scan returns. */
static void narrow_scan(TableScanState *state)
{
    CustomScanState *node = &state->base;
    ExprContext *context = node->ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    ColumnRange *ranges = palloc(list_length(state->bounds) * sizeof *ranges);
    int count = 0;
    state->awaited = NULL;
    for (int i = 0; i < list_length(state->bounds); i++) {
        ExprState *bound = list_nth(state->bounds, i);
        ExprKind comparison = list_nth_int(plan_private(node, SCAN_PRIVATE_COMPARISONS), i);
        ColumnRange range = {.attnum = (AttrNumber)list_nth_int(plan_private(node, SCAN_PRIVATE_BOUNDED), i)};
        NullableDatum datum;
        if (list_nth_int(plan_private(node, SCAN_PRIVATE_EARLY), i))
            ExecEvalExpr(bound, context, &datum.isnull);
        if (!state->awaited && trap_awaits_init_plan((Node *)bound->expr, context))
            state->awaited = (Node *)bound->expr;
        if (column_range_evaluate(bound, comparison, context, &range))
            ranges[count++] = range;
    }
    MemoryContextSwitchTo(caller);
    table_scan_set_ranges(node->ss.ss_currentScanDesc, ranges, count);
    state->is_narrowed = true;
}

static void adopt_scan(CustomScanState *node, TableScanDesc scan)
{
    const TableScanState *state = (TableScanState *)node;
    node->ss.ss_currentScanDesc = scan;
    table_scan_set_columns(scan, state->filter_columns, state->output_columns);
}

/* Also rechecks a row after a concurrent update. */
static bool passes_filter(ScanState *node, TupleTableSlot *slot)
{
    node->ps.ps_ExprContext->ecxt_scantuple = slot;
    return ExecQual(((TableScanState *)node)->filter, node->ps.ps_ExprContext);
}

static TupleTableSlot *read_row(ScanState *node)
{
    TableScanState *state = (TableScanState *)node;
    EState *estate = node->ps.state;
    if (!node->ss_currentScanDesc)
        adopt_scan(&state->base, table_beginscan(node->ss_currentRelation, estate->es_snapshot, 0, NULL));
    if (!state->is_narrowed)
        narrow_scan(state);
    TupleTableSlot *slot = node->ss_ScanTupleSlot;
    while (table_scan_getnextslot(node->ss_currentScanDesc, estate->es_direction, slot)) {
        state->rows_read++;
        if (state->awaited && !trap_awaits_init_plan(state->awaited, node->ps.ps_ExprContext))
            narrow_scan(state);
        if (passes_filter(node, slot)) {
            table_scan_complete_row(node->ss_currentScanDesc, slot);
            return slot;
        }
        InstrCountFiltered1(node, 1);
        ResetExprContext(node->ps.ps_ExprContext);
        CHECK_FOR_INTERRUPTS();
    }
    return NULL;
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    return ExecScan(&node->ss, read_row, passes_filter);
}

static void rescan(CustomScanState *node)
{
    if (node->ss.ss_currentScanDesc)
        table_rescan(node->ss.ss_currentScanDesc, NULL);
    ((TableScanState *)node)->is_narrowed = false;
    ExecScanReScan(&node->ss);
}

/* How far a scan gets may depend on the rows of any of the statement's tables. */
static void log_obstacles(const CustomScanState *node)
{
    ListCell *cell;
    foreach (cell, plan_private(node, SCAN_PRIVATE_OBSTACLES))
        query_fallback_add(strVal(lfirst(cell)), true, statement_is_disclosed(node->ss.ps.state));
}

static void end_scan(CustomScanState *node)
{
    if (((TableScanState *)node)->rows_read >= MIN_LOGGED_ROWS && !IsParallelWorker())
        log_obstacles(node);
    ExecClearTuple(node->ss.ss_ScanTupleSlot);
    if (node->ss.ss_currentScanDesc)
        table_endscan(node->ss.ss_currentScanDesc);
}

static Size estimate_shared(CustomScanState *node, ParallelContext *context)
{
    return table_parallelscan_estimate(node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot);
}

static void join_shared(CustomScanState *node, shm_toc *toc, void *shared)
{
    adopt_scan(node, table_beginscan_parallel(node->ss.ss_currentRelation, shared));
}

static void initialize_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
    table_parallelscan_initialize(node->ss.ss_currentRelation, shared, node->ss.ps.state->es_snapshot);
    join_shared(node, context->toc, shared);
}

static void reinitialize_shared(CustomScanState *node, ParallelContext *context, void *shared)
{
    table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}

static void explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    List *obstacles = NIL;
    ListCell *cell;
    foreach (cell, plan_private(node, SCAN_PRIVATE_OBSTACLES))
        obstacles = lappend(obstacles, strVal(lfirst(cell)));
    if (explain->verbose && obstacles)
        ExplainPropertyList("Not Pushed", obstacles, explain);
    if (!explain->analyze || !node->ss.ss_currentScanDesc)
        return;
    ScanCounters counters = table_scan_counters(node->ss.ss_currentScanDesc);
    ExplainPropertyUInteger("Segments Read", NULL, counters.segments_read, explain);
    ExplainPropertyUInteger("Segments Skipped", NULL, counters.segments_skipped, explain);
    ExplainPropertyUInteger("Rows Skipped", NULL, counters.rows_skipped, explain);
}

static const CustomExecMethods scan_methods = {
    .CustomName = "StrataScan",
    .BeginCustomScan = begin_scan,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_scan,
    .ReScanCustomScan = rescan,
    .EstimateDSMCustomScan = estimate_shared,
    .InitializeDSMCustomScan = initialize_shared,
    .ReInitializeDSMCustomScan = reinitialize_shared,
    .InitializeWorkerCustomScan = join_shared,
    .ExplainCustomScan = explain_scan,
};

static Node *create_state(CustomScan *plan)
{
    TableScanState *state = (TableScanState *)newNode(sizeof(TableScanState), T_CustomScanState);
    state->base.methods = &scan_methods;
    return (Node *)state;
}

void scan_node_init(void)
{
    strata_scan_methods.CreateCustomScanState = create_state;
    RegisterCustomScanMethods(&strata_scan_methods);
}
