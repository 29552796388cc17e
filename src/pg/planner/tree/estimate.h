/* Estimates where PostgreSQL's own would mislead the engine: for computed keys and columns of subqueries. */
#ifndef STRATA_PLANNER_ESTIMATE_H
#define STRATA_PLANNER_ESTIMATE_H

#include "pg/planner/tree/tree.h"

/* How many distinct values the expression takes over all rows of the relations that it reads. */
double estimate_values(PlannerInfo *root, Node *expr);

/* How many groups these keys make of the tree's rows. */
double estimate_groups(const Tree *input, List *keys);

/* The same for a decorrelated subquery, where PostgreSQL counts only the rows of one call. */
double estimate_correlated_groups(const Tree *input, List *keys);

/* Does it read a column of a large table that has not been analysed? */
bool estimate_is_guess(PlannerInfo *root, Node *expr);

/* Does it read a subquery or CTE that has a tree? PostgreSQL seldom has statistics for those. */
bool reads_derived_column(PlannerInfo *root, Node *expr);

#endif
