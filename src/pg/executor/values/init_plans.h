/* Runs scalar subqueries for the engine, which asks for their values before it knows that a row needs them.
 */
#ifndef STRATA_PG_EXECUTOR_VALUES_INIT_PLANS_H
#define STRATA_PG_EXECUTOR_VALUES_INIT_PLANS_H

#include "nodes/execnodes.h"

/*
 * Runs those InitPlans of one value that evaluating `expr` surely would. False if one yields a second row. It
 * is then left as if it had not run, to raise its error if and when PostgreSQL's own plan comes to it.
 */
bool init_plans_run_scalars(Node *expr, ExprContext *context);

#endif
