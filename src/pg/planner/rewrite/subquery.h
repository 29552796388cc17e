/* Turns the subqueries that PostgreSQL would run for each row, or hash, into something to join with. */
#ifndef STRATA_PG_PLANNER_REWRITE_SUBQUERY_H
#define STRATA_PG_PLANNER_REWRITE_SUBQUERY_H

#include "pg/planner/tree/tree.h"

/*
 * `tree` is the subquery without its references to the outer query. Those are left in `conditions` and in
 * the outer sides of `keys`, as the SubPlan's Params. A scalar aggregate has become a grouping by the keys.
 */
typedef struct Subquery {
    SubPlan *subplan;
    double outer_rows;
    Tree *tree;
    List *keys;
    List *conditions;
    List *columns;
    bool grouped;
    bool sideways; /* the tree has a TREE_SIDEWAYS, and wants the outer rows ahead of time */
    const Binding
        *binding; /* if set, the tree is the whole subquery bound to it, and the one key is its id */
} Subquery;

/* NULL if it cannot be joined. With `outer_rows` of 0, nothing is passed sideways. */
Subquery *subquery_analyze(PlannerInfo *root, SubPlan *subplan, double outer_rows);

/* The same by a given binding, which may also have Params of queries further out. */
Subquery *subquery_bind(PlannerInfo *subroot, SubPlan *subplan, const Binding *binding);
List *subplan_params(const SubPlan *subplan);

/* Does a subquery in the expression read a strata table? */
bool subplans_read_table(PlannerInfo *root, Node *expr);

/* What joining costs, beyond the subquery's tree: in the engine, and for the lookups of its conditions. */
Cost subquery_join_cost(const Subquery *subquery, const Tree *outer);
Cost subquery_lookups_cost(const Subquery *subquery, const Tree *outer);

#endif
