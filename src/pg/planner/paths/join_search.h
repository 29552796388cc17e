/* Runs PostgreSQL's join search, so that the engine's trees are built alongside its paths. */
#ifndef STRATA_PG_PLANNER_PATHS_JOIN_SEARCH_H
#define STRATA_PG_PLANNER_PATHS_JOIN_SEARCH_H

#include "optimizer/paths.h"

/* Takes the join hooks. `hook` must call join_search, which calls whatever hook was there before. */
void join_search_init(join_search_hook_type hook);
RelOptInfo *join_search(PlannerInfo *root, int levels, List *rels);

#endif
