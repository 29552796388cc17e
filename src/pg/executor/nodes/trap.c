/* Catches errors without a subtransaction. A resource owner gives back the cache entries that they strand. */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "pg/executor/nodes/trap.h"
#include "pg/planner/expr/translate.h"

static bool error_is_external(void)
{
    int category = ERRCODE_TO_CATEGORY(geterrcode());
    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           geterrcode() == ERRCODE_LOCK_NOT_AVAILABLE;
}

bool trap_run(void (*work)(void *argument), void *argument)
{
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner parent = CurrentResourceOwner;
    ResourceOwner owner = ResourceOwnerCreate(parent, "strata trap");
    uint32 holdoffs = InterruptHoldoffCount;
    int message_level = client_min_messages;
    volatile bool succeeded = true;

    CurrentResourceOwner = owner;
    client_min_messages = ERROR;
    PG_TRY();
    {
        work(argument);
    }
    PG_CATCH();
    {
        CurrentResourceOwner = parent;
        client_min_messages = message_level;
        if (error_is_external())
            PG_RE_THROW();
        MemoryContextSwitchTo(memory);
        FlushErrorState();
        InterruptHoldoffCount = holdoffs;
        succeeded = false;
    }
    PG_END_TRY();

    CurrentResourceOwner = parent;
    client_min_messages = message_level;
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_BEFORE_LOCKS, succeeded, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_LOCKS, succeeded, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_AFTER_LOCKS, succeeded, false);
    ResourceOwnerDelete(owner);
    return succeeded;
}

typedef struct Evaluation {
    ExprState *expr;
    ExprContext *context;
    NullableDatum *result;
} Evaluation;

static void evaluate(void *argument)
{
    const Evaluation *evaluation = argument;
    evaluation->result->value =
        ExecEvalExprSwitchContext(evaluation->expr, evaluation->context, &evaluation->result->isnull);
}

static bool may_skip_operands(const Node *node)
{
    return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, BoolExpr) ||
           IsA(node, SubscriptingRef);
}

typedef struct InitPlanSearch {
    ExprContext *context;
    bool may_be_skipped;
} InitPlanSearch;

/* Runs the InitPlans that evaluation is sure to need. Returns true at one that it may not. */
static bool run_init_plans(Node *node, void *argument)
{
    InitPlanSearch search = *(InitPlanSearch *)argument;
    if (node == NULL)
        return false;
    if (!IsA(node, Param) || ((Param *)node)->paramkind != PARAM_EXEC) {
        search.may_be_skipped |= may_skip_operands(node);
        return expression_tree_walker(node, run_init_plans, &search);
    }
    SubPlanState *pending = search.context->ecxt_param_exec_vals[((Param *)node)->paramid].execPlan;
    if (pending && !search.may_be_skipped)
        ExecSetParamPlan(pending, search.context);
    return pending && search.may_be_skipped;
}

bool trap_evaluate_if_contained(ExprState *expr, ExprContext *context, NullableDatum *result)
{
    Node *node = (Node *)expr->expr;
    if (expr_is_contained_but_for_params(node) && !run_init_plans(node, &(InitPlanSearch){context}))
        return trap_run(evaluate, &(Evaluation){expr, context, result});
    evaluate(&(Evaluation){expr, context, result});
    return true;
}
