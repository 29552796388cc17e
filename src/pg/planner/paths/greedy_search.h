/* A join order by the engine's estimates, for more tables than all orders could be tried for. */
#ifndef STRATA_PG_PLANNER_PATHS_GREEDY_SEARCH_H
#define STRATA_PG_PLANNER_PATHS_GREEDY_SEARCH_H

#include "nodes/pathnodes.h"

/* NULL if the joins that it chose leave no legal way on. Either way `root` keeps the relations that it tried.
 */
RelOptInfo *greedy_search(PlannerInfo *root, List *rels);

#endif
