/* Offers the engine's way to compute a relation as a path, and turns the chosen ones into
 * StrataQuery nodes. */
#ifndef STRATA_PG_PLANNER_PATHS_QUERY_PATH_H
#define STRATA_PG_PLANNER_PATHS_QUERY_PATH_H

#include "pg/planner/lower/lower.h"

typedef struct Offer {
    Tree *tree;
    Ordering *ordering;  /* or NULL */
    Node *rows_read;     /* without an order, if set: no more rows than that are wanted */
    Path *fallback;      /* PostgreSQL's way to the tree's rows. The engine yields the same target */
    List *columns;       /* if set, that target in the tree's terms */
    PathTarget *target;  /* if set, other names for that target, which the path then has */
    List *local_clauses; /* for PostgreSQL to apply to those rows */
    List *subqueries; /* entries of the query's target that hold subqueries, if the engine should try them */
} Offer;

/* Under `auto` the path competes by cost; otherwise it replaces the others. A NULL fallback
 * offers nothing. */
void query_path_offer(PlannerInfo *root, RelOptInfo *rel, const Offer *offer);

/* Offers a base or join relation's tree, if it has one. Only the first call for a relation counts. */
void query_path_offer_rel(PlannerInfo *root, RelOptInfo *rel, Ordering *ordering, List *subqueries);

/* The two halves of an offer, for a path that has further nodes above `engine`. False if lowering fails. */
Path *query_path_create(PlannerInfo *root, RelOptInfo *rel, const Offer *offer, PathTarget *target,
                        double rows);
bool query_path_add(PlannerInfo *root, RelOptInfo *rel, Path *path, Path *engine);

/* Builds the program of a path that the caller will put in place itself. NULL if it cannot. */
QueryPlan *query_path_lower(PlannerInfo *root, const RelOptInfo *rel, Path *engine);

/* Call when the query's paths are complete. */
void query_path_finish(PlannerInfo *root);

#endif
