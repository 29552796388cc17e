/* The StrataScan node: a table scan in the backend that reads only the columns and segments it needs. */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/values/convert.h"
#include "pg/executor/nodes/disclosure.h"
#include "pg/executor/nodes/nodes.h"
#include "pg/executor/nodes/trap.h"
#include "common/plane/float_code.h"
#include "pg/planner/emit/query_plan.h"
#include "pg/planner/native/scan_path.h"
#include "pg/table/scan/table_scan.h"

typedef struct TableScanState {
    CustomScanState base;
    ExprState *filter; /* not left to ExecScan: the other columns are decoded only for rows that pass */
    Bitmapset *filter_columns;
    Bitmapset *output_columns;
    List *bounds;     /* ExprStates */
    bool is_narrowed; /* the scan has its columns, and ranges for the current Params */
} TableScanState;

static List *plan_private(const CustomScanState *node, ScanPrivate item)
{
    return list_nth(((CustomScan *)node->ss.ps.plan)->custom_private, item);
}

static Bitmapset *columns_in(List *expressions, const Scan *plan, int column_count)
{
    Bitmapset *used = NULL;
    Bitmapset *columns = NULL;
    pull_varattnos((Node *)expressions, plan->scanrelid, &used);
    for (int attnum = 1; attnum <= column_count; attnum++)
        if (bms_is_member(-FirstLowInvalidHeapAttributeNumber, used) ||
            bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used))
            columns = bms_add_member(columns, attnum);
    return columns;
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
    /* With ranges, EXPLAIN ANALYZE's "Rows Removed by Filter" would count the hidden rows inside them. */
    if (!estate->es_instrument || table_is_disclosed(RelationGetRelid(relation)))
        state->bounds = ExecInitExprList(plan->custom_exprs, &node->ss.ps);
    /* The target list is final only now: the planner may put a projection into a finished node. */
    int column_count = RelationGetNumberOfAttributes(relation);
    state->filter_columns = columns_in(plan->scan.plan.qual, &plan->scan, column_count);
    state->output_columns = columns_in(plan->scan.plan.targetlist, &plan->scan, column_count);
}

/* A zero stands for both zeros, whose codes are neighbours. */
static bool float_range(double value, bool single, ColumnRange *range)
{
    union {
        float real;
        u32 bits;
    } narrow = {(float)value};
    union {
        double real;
        u64 bits;
    } wide = {value};
    i64 code = single ? float4_bits_to_code(narrow.bits) : float8_bits_to_code(wide.bits);
    range->min = value == 0 && !signbit(value) ? code - 1 : code;
    range->max = value == 0 && signbit(value) ? code + 1 : code;
    return !isnan(value);
}

/* The codes of values equal to `datum`. False if there is no telling. */
static bool range_of_value(Oid type, Datum datum, ColumnRange *range)
{
    Converter converter = converter_for(type);
    i128 digits;
    if (converter.column_class == COLUMN_FLOAT4)
        return float_range(DatumGetFloat4(datum), true, range);
    if (converter.column_class == COLUMN_FLOAT8)
        return float_range(DatumGetFloat8(datum), false, range);
    if (converter.column_class != COLUMN_NUMERIC)
        digits = convert_integer(&converter, datum);
    else if (!numeric_to_scaled(DatumGetNumeric(datum), &digits, &range->scale))
        return false;
    range->min = range->max = (i64)digits;
    return digits > I64_MIN && digits < I64_MAX;
}

/* Ranges include their ends. The quals still see every row that the scan returns. */
static void narrow_scan(TableScanState *state)
{
    CustomScanState *node = &state->base;
    ExprContext *context = node->ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    ColumnRange *ranges = palloc(list_length(state->bounds) * sizeof *ranges);
    int count = 0;
    for (int i = 0; i < list_length(state->bounds); i++) {
        ExprState *bound = list_nth(state->bounds, i);
        ExprKind comparison = list_nth_int(plan_private(node, SCAN_PRIVATE_COMPARISONS), i);
        ColumnRange range = {.attnum = (AttrNumber)list_nth_int(plan_private(node, SCAN_PRIVATE_BOUNDED), i)};
        NullableDatum datum;
        if (!trap_evaluate_if_contained(bound, context, &datum) || datum.isnull ||
            !range_of_value(exprType((Node *)bound->expr), datum.value, &range))
            continue;
        if (comparison == EXPR_LT || comparison == EXPR_LE)
            range.min = I64_MIN;
        else if (comparison != EXPR_EQ)
            range.max = I64_MAX;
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

static void end_scan(CustomScanState *node)
{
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
