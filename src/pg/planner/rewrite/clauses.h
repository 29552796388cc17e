/* Decides which clauses the engine takes, and in what order. */
#ifndef STRATA_PLANNER_CLAUSES_H
#define STRATA_PLANNER_CLAUSES_H

#include "pg/planner/tree/tree.h"

#define UNJOINABLE_SUBQUERY "a subquery that cannot become a join"

/* NULL if the engine can compute the expression, or each of a list, with its subqueries; else why not. */
const char *clause_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for its subqueries alone. */
const char *subqueries_obstacle(PlannerInfo *root, Node *expr);

/* Likewise for a relation's target, including the placeholders that neither input (if any) has computed. */
const char *target_obstacle(PlannerInfo *root, const RelOptInfo *rel, Relids outer, Relids inner);

/* The SubPlans in an expression. Of alternatives it takes the hashed one. */
List *subplans_in(Node *expr);
SubPlan *subplan_of(Node *node);
PlannerInfo *subplan_root(const PlannerInfo *root, const SubPlan *subplan);

bool uses_params(Node *expr, const Bitmapset *exec_params);

/* Where a placeholder is computed. */
Relids placeholder_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder);

/* The expressions of RestrictInfos, constant ones included. */
List *clauses_of(List *restrictinfos);

/* RestrictInfos in the order in which PostgreSQL runs them, but for plain comparisons, which lead. */
List *clauses_in_order(PlannerInfo *root, List *restrictinfos);

/* Splits ordered RestrictInfos into those to push, returned, and those left. Sets the first obstacle. */
List *clauses_split(PlannerInfo *root, List *ordered, List **left, const char **obstacle);

/* Filters by ordered RestrictInfos that leave `selectivity` of the rows. */
Tree *clauses_filter(Tree *input, List *ordered, Selectivity selectivity);

/* A key from `clause` if it is an equality that the engine can join on; `outer_side` is 0 or 1. */
JoinKey *clause_as_key(Expr *clause, int outer_side);

#endif
