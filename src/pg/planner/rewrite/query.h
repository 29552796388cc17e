/* A query as a whole. */
#ifndef STRATA_PG_PLANNER_REWRITE_QUERY_H
#define STRATA_PG_PLANNER_REWRITE_QUERY_H

#include "pg/planner/tree/tree.h"

/* The trees of what follows FROM and WHERE. Each is NULL if the query lacks it, or the engine stops before
 * it. */
typedef struct QuerySteps {
    Tree *grouped;
    Tree *filtered;     /* by those clauses of HAVING that the engine can test */
    List *local_having; /* the others, at which it stops */
    Tree *windowed;
    Tree *distinct;
    Tree *last; /* all that comes before ORDER BY */
} QuerySteps;

/* Builds them on the tree of FROM, once. `joins` are the other ways to do its last join. */
const QuerySteps *query_steps(Tree *from, List *joins);

bool query_aggregates(const PlannerInfo *root);
bool query_groups(const PlannerInfo *root); /* by aggregates or DISTINCT */

/* Is its result the same in whatever order FROM yields its rows? */
bool query_ignores_order(PlannerInfo *root);

/* Does nothing but ORDER BY follow its grouping and DISTINCT? */
bool query_is_plain(const PlannerInfo *root);

/*
 * The tree of a whole planned query, or NULL. One that reads no strata table has a tree only if it refers to
 * a query around it, since it could not then be a feed. The first is sorted only where a LIMIT needs that.
 */
Tree *query_tree(PlannerInfo *root);
Tree *query_sorted_tree(PlannerInfo *root);

/* The expressions over that tree which the query yields. */
List *query_columns(const PlannerInfo *root);

/* The keys of its order and windows that may raise. PostgreSQL computes them even if nothing needs
 * the order. */
List *query_raising_keys(const PlannerInfo *root);

/* The tree of FROM and WHERE: the engine's own, or failing that, one for a single relation of
 * another kind. */
Tree *query_from_tree(PlannerInfo *root);

#endif
