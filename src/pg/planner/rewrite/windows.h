/* Reads a query's window functions into the nodes of a tree: one for each sort. */
#ifndef STRATA_PG_PLANNER_REWRITE_WINDOWS_H
#define STRATA_PG_PLANNER_REWRITE_WINDOWS_H

#include "pg/planner/tree/tree.h"

/* NULL, with `*obstacle` set, if the engine cannot compute them all. */
Tree *windows_tree(Tree *input, const char **obstacle);

/* A call of row_number or rank that is none of the query's own, over the leading keys of some sort. */
WindowCall *window_numbering(PlannerInfo *root, Oid function, int partition_keys, int peer_keys);

/* A tree that tests the conditions once, or NULL if they surely hold. */
Tree *window_requirement(PlannerInfo *root, List *conditions);

#endif
