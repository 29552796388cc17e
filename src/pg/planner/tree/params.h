/*
 * Which PARAM_EXEC Params something reads, however deep in its subqueries, InitPlans and CTEs. The sets also
 * hold Params that are set inside, so they are only fit to be intersected with those of a query around.
 */
#ifndef STRATA_PG_PLANNER_TREE_PARAMS_H
#define STRATA_PG_PLANNER_TREE_PARAMS_H

#include "pg/planner/tree/tree.h"

Bitmapset *expr_params(const PlannerInfo *root, Node *expr);
Bitmapset *tree_params(const Tree *tree);

/* These are for a query whose planning has ended. */
Bitmapset *query_params(PlannerInfo *root);
Bitmapset *query_outer_params(PlannerInfo *root); /* only those that the queries around it set */

#endif
