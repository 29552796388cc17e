/* Estimates where PostgreSQL's own would mislead the engine: for computed keys and columns of subqueries. */
#ifndef STRATA_PG_PLANNER_TREE_ESTIMATE_H
#define STRATA_PG_PLANNER_TREE_ESTIMATE_H

#include "pg/planner/tree/tree.h"

/* How many distinct values the expression takes over all rows of the relations that it reads. */
double estimate_values(PlannerInfo *root, Node *expr);

/* How many groups these keys make of the tree's rows. */
double estimate_groups(const Tree *input, List *keys);

/* How many of the tree's rows the ordering's count leaves. */
double estimate_rows_kept(const Tree *input, const Ordering *ordering);

/*
 * As estimate_groups, where PostgreSQL would count too few rows: those of one call of a decorrelated
 * subquery, or those that a table's conditions leave.
 */
double estimate_combinations(const Tree *input, List *keys);

/*
 * By how much more often a join key finds a partner than its table's filter suggests. A query asks a calendar
 * for days that have facts, and those may be few of its days.
 */
double estimate_key_crowding(PlannerInfo *root, Node *key, Node *other);

/* Does it read a column of a large table that has not been analysed? */
bool estimate_is_guess(PlannerInfo *root, Node *expr);

/* Does it read a subquery or CTE that has a tree? PostgreSQL seldom has statistics for those. */
bool reads_derived_column(PlannerInfo *root, Node *expr);

/* Does the column rise or fall from one row of its table to the next? */
bool estimate_follows_row_order(PlannerInfo *root, Node *column);

#endif
