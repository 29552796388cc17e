/* Catches the errors of code that PostgreSQL itself might never have run. */
#ifndef STRATA_EXECUTOR_TRAP_H
#define STRATA_EXECUTOR_TRAP_H

#include "nodes/execnodes.h"

/*
 * False if `work` raised an error, which is discarded, as are its notices. There is no subtransaction, since
 * parallel mode allows none, so it must be as contained as expr_is_contained demands. A cancel is passed on.
 */
bool trap_run(void (*work)(void *argument), void *argument);

/*
 * Evaluates in the context's per-tuple memory. The errors of an expression that is not contained are raised,
 * as are those of its InitPlans.
 */
bool trap_evaluate_if_contained(ExprState *expr, ExprContext *context, NullableDatum *result);

#endif
