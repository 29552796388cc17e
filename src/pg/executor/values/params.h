/* Evaluates a query's parameters. */
#ifndef STRATA_PG_EXECUTOR_VALUES_PARAMS_H
#define STRATA_PG_EXECUTOR_VALUES_PARAMS_H

#include "nodes/execnodes.h"

#include "pg/planner/emit/builder.h"

/* Must it wait until a row needs it? Evaluating such a parameter may raise an error. */
bool param_must_wait(const PlanState *node, Expr *expr);

/*
 * Adds the parameter's rows to an empty builder. `*state` starts as NULL, and is kept for the next run.
 * Returns NULL, or why the query cannot go to the engine.
 */
const char *param_add_rows(PlanState *node, Expr *expr, ExprState **state, ParamForm form, RowsBuilder *rows);

#endif
