/* Decides which clauses the engine takes, and in what order. */
#ifndef STRATA_PG_PLANNER_REWRITE_CLAUSES_H
#define STRATA_PG_PLANNER_REWRITE_CLAUSES_H

#include "pg/planner/base/references.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/tree/tree.h"

#define UNJOINABLE_SUBQUERY "a subquery that cannot become a join"

/* NULL if the engine can compute the expression, or each of a list, with its subqueries; else why not. */
const char *clause_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for a limit or an offset, which is evaluated before any row asks for it. */
const char *early_value_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for its columns, aggregates and subqueries alone. */
const char *operands_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for its subqueries alone. */
const char *subqueries_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for a relation's target, including the placeholders that neither input (if any) has computed. */
const char *target_obstacle(PlannerInfo *root, const RelOptInfo *rel, Relids outer, Relids inner);

/* RestrictInfos in the order in which PostgreSQL runs them, but for plain comparisons, which lead. */
List *clauses_in_order(PlannerInfo *root, List *restrictinfos);

/* Splits ordered RestrictInfos into those to push, returned, and those left. Sets the first obstacle. */
List *clauses_split(PlannerInfo *root, List *ordered, List **left, const char **obstacle);

/* Filters by ordered RestrictInfos that leave `selectivity` of the rows. */
Tree *clauses_filter(Tree *input, List *ordered, Selectivity selectivity);

/* A key from `clause` if it is an equality that the engine can join on; `outer_side` is 0 or 1. */
JoinKey *clause_as_key(Expr *clause, int outer_side);

/*
 * For an equality that is no key, as of `jsonb`, that of its sides' hashes; or NULL. Joining on that leaves
 * few pairs, on which the clause must still be tested.
 */
Expr *clause_hashed(Expr *clause);

/* Does it hand a column of strings or documents to a function, other than a comparison? */
bool expr_reads_bytes(Node *expr);

#endif
