/* The order in which a query's next step wants its rows, and how many of them it reads. */
#ifndef STRATA_PG_PLANNER_REWRITE_ORDERING_H
#define STRATA_PG_PLANNER_REWRITE_ORDERING_H

#include "pg/planner/tree/tree.h"

/* As many of the query's SortGroupClauses as the engine can sort by, without pathkeys. */
Ordering ordering_of(PlannerInfo *root, List *clauses, int grouped_keys);
void ordering_limit(PlannerInfo *root, Ordering *ordering, Node *count, int partition_keys);

/* OFFSET + LIMIT, or NULL if there is no LIMIT. */
Node *query_last_row(const Query *query);
List *query_window_functions(const PlannerInfo *root);
List *distinct_on_order(const Query *query);

/*
 * Where an outer query keeps only row_number() <= n or the like, PostgreSQL stops each partition there. That
 * n, if none of the functions needs later rows; otherwise NULL.
 */
Node *window_rows_read(const WindowClause *window, List *functions);

/* Each is NULL if no order is wanted, or the engine cannot give even its first key. */

/* For the rows that GROUP BY reads, where PostgreSQL does the grouping. */
Ordering *ordering_for_grouping(PlannerInfo *root);

/* For the rows that window functions, DISTINCT or ORDER BY read, whichever comes first. */
Ordering *ordering_after_grouping(PlannerInfo *root);

/* Likewise once the windows are computed. */
Ordering *ordering_after_windows(PlannerInfo *root);

/* For the rows that ORDER BY reads. */
Ordering *ordering_for_result(PlannerInfo *root);

/* PostgreSQL's way from `path` to the same rows in the same order. Its target gains the
 * sorted expressions. */
Path *ordering_path(PlannerInfo *root, const Ordering *ordering, Path *path);

#endif
