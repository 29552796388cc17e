/* Reads a query's GROUP BY, aggregates and DISTINCT into the nodes of trees. */
#ifndef STRATA_PG_PLANNER_REWRITE_GROUPING_H
#define STRATA_PG_PLANNER_REWRITE_GROUPING_H

#include "pg/planner/tree/tree.h"

/* Each returns NULL after filling in `group`, or why the engine cannot do it. */
const char *grouping_of_query(PlannerInfo *root, TreeGroup *group);
const char *grouping_of_distinct(PlannerInfo *root, TreeGroup *group);
const char *grouping_add_aggregate(PlannerInfo *root, Aggref *aggref, TreeGroup *group);

/* The keys, aggregates and GROUPING calls from which the expressions can be computed. */
List *grouping_inputs(PlannerInfo *root, const TreeGroup *group, List *exprs);

/* The Aggrefs in the query's target and HAVING. */
List *query_aggrefs(PlannerInfo *root);

/* The cheapest grouping of a relation: over `input`, or split around one of its possible last `joins`. */
Tree *grouping_tree(Tree *input, List *joins, const TreeGroup *group);

/* Can its results over finer groups be combined? */
bool aggregates_combine(List *aggregates);

/* If not, a function may tell apart values that are one group, such as 1.0 and 1.00, or 0 and -0. */
bool equal_means_identical(Node *expr);

#endif
