/* The StrataQuery node: returns the engine's rows, or its child plan's if the engine gives none. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "pg/executor/client/compat.h"

#include "pg/executor/nodes/nodes.h"
#include "pg/executor/nodes/query_state.h"

static bool may_call_all(const List *functions)
{
    ListCell *cell;
    foreach (cell, superuser() ? NIL : functions)
        if (!function_is_executable(lfirst_oid(cell)))
            return false;
    return true;
}

/* Where the role may not call a function, PostgreSQL's own plan decides whether that is an error. */
static void begin_query(CustomScanState *node, EState *estate, int eflags)
{
    QueryState *state = (QueryState *)node;
    state->plan = query_plan_load((CustomScan *)node->ss.ps.plan);
    state->eflags = eflags;
    state->params = palloc0(list_length(state->plan->params) * sizeof(ExprState *));
    state->lacks_privilege = !may_call_all(state->plan->calls);
    result_stream_init(&state->result, estate, eflags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND));
    query_children_begin(state);
    if (!state->lacks_privilege)
        query_result_init(state);
}

/* After a concurrent update, a scan must yield just its row's new version. Only PostgreSQL's plan can. */
static bool rechecks_rows(const QueryState *state)
{
    ListCell *cell;
    foreach (cell, state->base.ss.ps.state->es_epq_active
                       ? ((CustomScan *)state->base.ss.ps.plan)->custom_scan_tlist
                       : NIL) {
        const Expr *column = lfirst_node(TargetEntry, cell)->expr;
        if (IsA(column, Var) && ((const Var *)column)->varattno <= 0)
            return true;
    }
    return false;
}

static void run(QueryState *state)
{
    result_stream_close(&state->result);
    state->position = 0;
    if (!rechecks_rows(state) && query_run(state)) {
        state->phase = PHASE_ANSWERED;
        state->answers++;
        return;
    }
    result_stream_close(&state->result);
    state->phase = PHASE_FELL_BACK;
    state->fallbacks++;
    query_read_child(state, 0);
}

static bool next_child_row(QueryState *state, TupleTableSlot *slot)
{
    TupleTableSlot *row = ExecProcNode(state->children[0]);
    int width = slot->tts_tupleDescriptor->natts;
    if (TupIsNull(row))
        return false;
    slot_getsomeattrs(row, width);
    memcpy(slot->tts_values, row->tts_values, width * sizeof(Datum));
    memcpy(slot->tts_isnull, row->tts_isnull, width * sizeof(bool));
    return true;
}

/* ExecScan will not do: under EvalPlanQual it takes a scan of no relation for a pushed-down join. */
static TupleTableSlot *next_row(CustomScanState *node)
{
    QueryState *state = (QueryState *)node;
    ExprContext *context = node->ss.ps.ps_ExprContext;
    TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
    if (state->phase == PHASE_WAITING)
        run(state);
    if (state->phase == PHASE_ANSWERED && state->read_whole_by)
        query_send_rows(state);
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        ExecClearTuple(slot);
        ResetExprContext(context);
        if (!(state->phase == PHASE_ANSWERED ? query_result_next(state, slot) : next_child_row(state, slot)))
            return NULL;
        context->ecxt_scantuple = ExecStoreVirtualTuple(slot);
        if (ExecQual(node->ss.ps.qual, context))
            return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
        InstrCountFiltered1(node, 1);
    }
}

static void rescan_query(CustomScanState *node)
{
    QueryState *state = (QueryState *)node;
    bool kept_no_rows = state->phase == PHASE_ANSWERED && !result_stream_can_rewind(&state->result);
    state->position = 0;
    if (node->ss.ps.chgParam || kept_no_rows) {
        state->phase = PHASE_WAITING;
        query_children_rescan(state);
    } else if (state->phase == PHASE_FELL_BACK)
        query_read_child(state, 0);
}

static void end_query(CustomScanState *node)
{
    QueryState *state = (QueryState *)node;
    for (int i = 0; i < list_length(((CustomScan *)node->ss.ps.plan)->custom_plans); i++)
        ExecEndNode(state->children[i]);
    result_stream_close(&state->result);
}

static const CustomExecMethods query_methods = {
    .CustomName = "StrataQuery",
    .BeginCustomScan = begin_query,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_query,
    .ReScanCustomScan = rescan_query,
    .ExplainCustomScan = query_explain,
};

bool query_is_node(const PlanState *node)
{
    return IsA(node, CustomScanState) && ((const CustomScanState *)node)->methods == &query_methods;
}

bool query_is_top(const QueryDesc *query)
{
    return query_is_node(query->planstate);
}

static Node *create_state(CustomScan *plan)
{
    QueryState *state = (QueryState *)newNode(sizeof(QueryState), T_CustomScanState);
    state->base.methods = &query_methods;
    return (Node *)state;
}

void query_node_init(void)
{
    strata_query_methods.CreateCustomScanState = create_state;
    RegisterCustomScanMethods(&strata_query_methods);
}
