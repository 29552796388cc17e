#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "pg/executor/values/init_plans.h"

/* As ExecSetParamPlan does. */
static bool run_scalar(SubPlanState *init_plan, ParamExecData *param)
{
    PlanState *plan = init_plan->planstate;
    EState *estate = plan->state;
    ScanDirection direction = estate->es_direction;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    estate->es_direction = ForwardScanDirection;
    if (init_plan->curTuple)
        heap_freetuple(init_plan->curTuple);
    init_plan->curTuple = NULL;
    param->isnull = true;

    TupleTableSlot *slot = ExecProcNode(plan);
    if (!TupIsNull(slot)) {
        init_plan->curTuple = ExecCopySlotHeapTuple(slot);
        param->value = heap_getattr(init_plan->curTuple, 1, slot->tts_tupleDescriptor, &param->isnull);
        slot = ExecProcNode(plan);
    }
    bool is_single = TupIsNull(slot);
    if (is_single)
        param->execPlan = NULL;
    else
        ExecReScan(plan);
    estate->es_direction = direction;
    MemoryContextSwitchTo(caller);
    return is_single;
}

static bool finds_second_row(Node *node, void *context)
{
    if (node && IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC) {
        ParamExecData *param = &((ExprContext *)context)->ecxt_param_exec_vals[((Param *)node)->paramid];
        SubPlanState *init_plan = param->execPlan;
        return init_plan && init_plan->subplan->subLinkType == EXPR_SUBLINK && !run_scalar(init_plan, param);
    }
    bool evaluates_all = node && (IsA(node, List) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
                                  IsA(node, RelabelType) || IsA(node, CoerceViaIO));
    return evaluates_all && expression_tree_walker(node, finds_second_row, context);
}

bool init_plans_run_scalars(Node *expr, ExprContext *context)
{
    return !finds_second_row(expr, context);
}
