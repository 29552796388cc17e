/* Grouping that the engine starts and PostgreSQL finishes. */
#ifndef STRATA_PLANNER_PARTIAL_H
#define STRATA_PLANNER_PARTIAL_H

#include "pg/planner/tree/tree.h"

/* The finer grouping of `input`, or NULL if there is none that leaves far fewer rows. */
Tree *partial_tree(Tree *input, List *joins);

/* Offers a Finalize Aggregate over that tree as a path for the query's grouping. */
void partial_offer(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel, Tree *tree,
                   const GroupPathExtraData *extra);

/* The distinct rows of `rel`, if those are far fewer and give every aggregate the same; otherwise `input`. */
Tree *partial_without_duplicates(Tree *input, const RelOptInfo *rel);

#endif
