/* Lowers a subquery inside an expression to join steps that keep every row once. */
#ifndef STRATA_PLANNER_LOWER_SUBPLAN_H
#define STRATA_PLANNER_LOWER_SUBPLAN_H

#include "pg/planner/lower/scope.h"

/* The SubPlan's value for each row of the branch, or NONE. */
i32 subplan_value(Branch *branch, View view, SubPlan *subplan);

/*
 * An InitPlan is a parameter, and gives NOT_A_LEAF. But one that aggregates a CTE which this program computes
 * anyway is joined, to spare computing the CTE again.
 */
i32 init_plan_value(Branch *branch, View view, const Param *param);

#endif
