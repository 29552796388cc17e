/* Lowers a subquery inside an expression to join steps that keep every row once. */
#ifndef STRATA_PG_PLANNER_LOWER_SUBPLAN_H
#define STRATA_PG_PLANNER_LOWER_SUBPLAN_H

#include "pg/planner/lower/scope.h"

/* The SubPlan's value for each row of the pipeline, or NONE. */
i32 subplan_value(PipelineDraft *pipeline, View view, SubPlan *subplan);

/*
 * An InitPlan is a parameter, and gives NOT_A_LEAF. But it is joined if it needs a binding, or if it
 * aggregates a CTE that this program computes anyway.
 */
i32 init_plan_value(PipelineDraft *pipeline, View view, const Param *param);

/* Does it read Params of a query further out, which only the program has? */
bool subplan_needs_binding(const Lowering *lowering, const PlannerInfo *root, const SubPlan *subplan);

/* Will its value take a join, which the condition of another join cannot hold? */
bool expr_needs_steps(const Lowering *lowering, const PlannerInfo *root, Node *expr);

#endif
