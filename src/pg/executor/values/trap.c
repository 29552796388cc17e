/* Catches errors. Without a subtransaction, a resource owner gives back the cache entries that
 * they strand. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "pg/executor/values/trap.h"
#include "pg/planner/expr/translate.h"

#define SUBTRANSACTIONS_IN_PARALLEL_MODE (PG_VERSION_NUM >= 170000)

static bool error_is_external(int code)
{
    int category = ERRCODE_TO_CATEGORY(code);
    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           code == ERRCODE_LOCK_NOT_AVAILABLE;
}

typedef struct Listener {
    bool in_subtransaction;
    bool heard_notice;
} Listener;

static Listener *listener; /* of the innermost trap */

static void listen_for_notice(ErrorData *message)
{
    if (!listener || message->elevel < INFO || message->elevel >= ERROR)
        return;
    listener->heard_notice |= message->output_to_client;
    message->output_to_client = message->output_to_server = false;
}

void trap_check_quiet(void)
{
    if (listener && (listener->heard_notice ||
                     (listener->in_subtransaction && TransactionIdIsValid(GetCurrentTransactionIdIfAny()))))
        elog(ERROR, "a function has had an effect");
}

/* Returns the error, if any. The hook hears only what is bound for the log. */
static ErrorData *run_unheard(void (*work)(void *argument), void *argument, bool in_subtransaction)
{
    MemoryContext memory = CurrentMemoryContext;
    uint32 holdoffs = InterruptHoldoffCount;
    Listener own = {in_subtransaction}, *outer = listener;
    emit_log_hook_type outer_hook = emit_log_hook;
    int log_level = log_min_messages;
    ErrorData *volatile error = NULL;
    listener = &own;
    emit_log_hook = listen_for_notice;
    log_min_messages = INFO;
    PG_TRY();
    {
        work(argument);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
        InterruptHoldoffCount = holdoffs;
    }
    PG_END_TRY();
    listener = outer;
    log_min_messages = log_level;
    /* A library that was loaded meanwhile has put its own hook in front, and will call this one. */
    if (emit_log_hook == listen_for_notice)
        emit_log_hook = outer_hook;
    return error;
}

static bool discard(ErrorData *error)
{
    if (error && error_is_external(error->sqlerrcode))
        ReThrowError(error);
    if (error)
        FreeErrorData(error);
    return error == NULL;
}

bool trap_run(void (*work)(void *argument), void *argument)
{
    Assert(CritSectionCount == 0);
    ResourceOwner parent = CurrentResourceOwner;
    ResourceOwner owner = CurrentResourceOwner = ResourceOwnerCreate(parent, "strata trap");
    ErrorData *error = run_unheard(work, argument, false);
    CurrentResourceOwner = parent;
    if (error && error_is_external(error->sqlerrcode))
        ReThrowError(error);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_BEFORE_LOCKS, !error, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_LOCKS, !error, false);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_AFTER_LOCKS, !error, false);
    ResourceOwnerDelete(owner);
    return discard(error);
}

bool trap_can_run_anything(void)
{
    return SUBTRANSACTIONS_IN_PARALLEL_MODE || (!IsParallelWorker() && !ParallelContextActive());
}

/* A plan is in parallel mode if any part may start workers, such as a fallback that has not run. */
bool trap_run_anything(void (*work)(void *argument), void *argument)
{
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    int parallel_levels = 0;
    for (; !SUBTRANSACTIONS_IN_PARALLEL_MODE && IsInParallelMode(); parallel_levels++)
        ExitParallelMode();
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(memory);
    ErrorData *error = run_unheard(work, argument, true);
    if (error)
        RollbackAndReleaseCurrentSubTransaction();
    else
        ReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    for (; parallel_levels > 0; parallel_levels--)
        EnterParallelMode();
    return discard(error);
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

static bool awaits_init_plan(Node *node, void *context)
{
    if (node && IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC)
        return ((ExprContext *)context)->ecxt_param_exec_vals[((Param *)node)->paramid].execPlan != NULL;
    return expression_tree_walker(node, awaits_init_plan, context);
}

bool trap_awaits_init_plan(Node *expr, const ExprContext *context)
{
    return awaits_init_plan(expr, (void *)context);
}

bool trap_can_evaluate(Node *expr, const ExprContext *context)
{
    return !trap_awaits_init_plan(expr, context) && expr_is_contained_but_for_params(expr);
}

bool trap_evaluate(ExprState *expr, ExprContext *context, NullableDatum *result)
{
    Assert(!trap_awaits_init_plan((Node *)expr->expr, context));
    return trap_run(evaluate, &(Evaluation){expr, context, result});
}

bool trap_evaluate_anything(ExprState *expr, ExprContext *context, NullableDatum *result)
{
    Assert(!trap_awaits_init_plan((Node *)expr->expr, context));
    return trap_run_anything(evaluate, &(Evaluation){expr, context, result});
}
