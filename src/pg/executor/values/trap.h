/* Catches the errors of code that PostgreSQL itself might never have run. */
#ifndef STRATA_PG_EXECUTOR_VALUES_TRAP_H
#define STRATA_PG_EXECUTOR_VALUES_TRAP_H

#include "nodes/execnodes.h"

/*
 * False if `work` raised an error, which is discarded, as are its notices. There is no subtransaction, so it
 * must be as contained as expr_is_contained demands. A cancel is passed on.
 */
bool trap_run(void (*work)(void *argument), void *argument);

/* The same for any code, in a subtransaction. The leader of running parallel workers cannot always
 * start one. */
bool trap_can_run_anything(void);
bool trap_run_anything(void (*work)(void *argument), void *argument);

/* For `work` to call. Raises an error if it has written or given a notice, which only PostgreSQL's plan may
 * do. A parallel worker needs no trap: it cannot write, and its leader hears it. */
void trap_check_quiet(void);

/* Does it use the result of an InitPlan that has not run yet? */
bool trap_awaits_init_plan(Node *expr, const ExprContext *context);

/*
 * Can it be evaluated before any row needs it? It must be contained, and its InitPlans must have run: their
 * errors cannot be caught, nor their effects undone.
 */
bool trap_can_evaluate(Node *expr, const ExprContext *context);

/* For an expression that passes that test. Evaluates in the context's per-tuple memory; false on an error. */
bool trap_evaluate(ExprState *expr, ExprContext *context, NullableDatum *result);

/* The same in a subtransaction, for any expression whose InitPlans have run. */
bool trap_evaluate_anything(ExprState *expr, ExprContext *context, NullableDatum *result);

#endif
