/* Reads UNION, INTERSECT and EXCEPT into a tree. */
#ifndef STRATA_PG_PLANNER_REWRITE_SET_OPERATIONS_H
#define STRATA_PG_PLANNER_REWRITE_SET_OPERATIONS_H

#include "pg/planner/tree/tree.h"

/* For a planned query that is a set operation. It yields the Vars of query_target(). NULL if it cannot. */
Tree *set_operations_tree(PlannerInfo *root);

#endif
