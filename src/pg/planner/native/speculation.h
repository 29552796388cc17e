/*
 * A subquery that becomes a join is computed before any row asks for it, and perhaps when none does. The
 * engine's own errors only decline the query, but those of PostgreSQL's part would be raised.
 */
#ifndef STRATA_PG_PLANNER_NATIVE_SPECULATION_H
#define STRATA_PG_PLANNER_NATIVE_SPECULATION_H

#include "pg/planner/tree/tree.h"

/* False only if PostgreSQL surely raises no error in evaluating it. */
bool expr_may_raise(Node *expr);

/* Likewise, with the InitPlans that it may be the first to run. */
bool value_may_raise(const PlannerInfo *root, Node *expr);

/* The same, but that joining, cutting and printing values count as harmless, since strings are costly to
 * make. */
bool text_may_raise(const PlannerInfo *root, Node *expr);

/* Is it sure that no feed, InitPlan or parameter of the tree raises an error or has an effect? */
bool tree_is_safe_to_speculate(const Tree *tree);

/* Might one of its own feeds or parameters raise an error? This asks nothing of the rest of its queries. */
bool tree_runs_raising_code(const Tree *tree);
bool expr_runs_raising_code(const PlannerInfo *root, Node *expr);

/*
 * The engine computes all of the query's tree. Might that raise, or never end, where PostgreSQL would have
 * stopped for a LIMIT, an EXISTS or a cursor?
 */
bool tree_may_raise_for_unread_rows(const PlannerInfo *root, const Tree *tree);

/* Up to the first whose InitPlan may raise an error: it must see the rows that later ones skip. */
List *clauses_that_may_skip(const PlannerInfo *root, List *clauses);

/* Is it the result of one of the query's InitPlans, which surely raises no error? */
bool param_is_safe_to_speculate(const PlannerInfo *root, const Param *param);

/* Of a query without set-returning functions in its select list. */
bool query_yields_one_row_at_most(const Query *query);

#endif
