/* Builds and estimates the nodes of a tree that hold expressions, and so perhaps subqueries. */
#ifndef STRATA_PG_PLANNER_REWRITE_OPERATORS_H
#define STRATA_PG_PLANNER_REWRITE_OPERATORS_H

#include "pg/planner/tree/tree.h"

Tree *tree_filter(Tree *input, List *clauses, Selectivity selectivity, bool floats);
Tree *tree_subqueries(Tree *input, List *exprs);
/* Evaluates those of the expressions that may raise an error, for every row and whether or not they
 * are read. */
Tree *tree_evaluating(Tree *input, List *exprs);

/* Charges a new window for its array_agg calls, which bring each row's whole frame to a lookup. */
void tree_consume_arrays(Tree *window);

Tree *tree_project(PlannerInfo *root, Relids relids, Tree *input, List *columns, bool shared);

/* Builds on whichever side is cheaper. The result may be a floating filter over the join. */
Tree *tree_join(Tree *outer, const TreeJoin *join, Relids relids);

/* `relids` is NULL for the query's own grouping, and the input's for one made ahead of a join. */
Tree *tree_group(Tree *input, const TreeGroup *group, Relids relids);

#endif
