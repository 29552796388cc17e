/* Evaluates a query's parameters. */
#ifndef STRATA_EXECUTOR_PARAMS_H
#define STRATA_EXECUTOR_PARAMS_H

#include "nodes/execnodes.h"

#include "pg/planner/emit/builder.h"

/* Adds the parameter's rows to an empty builder. Returns NULL, or why the query cannot go to the engine. */
const char *param_add_rows(PlanState *node, Expr *expr, ExprState **state, ParamForm form, RowsBuilder *rows);

#endif
