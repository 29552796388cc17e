/* A Binding's rows: a stage that groups the values which an outer query's rows give its Params. */
#ifndef STRATA_PG_PLANNER_LOWER_BINDINGS_H
#define STRATA_PG_PLANNER_LOWER_BINDINGS_H

#include "pg/planner/lower/scope.h"

/*
 * Collects the distinct values of `exprs` over the rows that have come this far, and joins each of those rows
 * with its own. Returns the id.
 */
i32 bindings_collect(PipelineDraft *pipeline, View view, const Binding *binding, List *exprs);

/* These are for a binding that has been collected. */
PipelineDraft *lower_bindings(Lowering *lowering, const Binding *binding, PlannerInfo *root);

/* Joins the row of that id, and returns a scope of its Params. */
Scope *bindings_join(PipelineDraft *pipeline, const Binding *binding, i32 id);

/* Joins a stage of groups whose first key is the id, keeping every row. Returns the step's input. */
i32 bindings_left_join(PipelineDraft *bindings, StageDraft *groups);

#endif
