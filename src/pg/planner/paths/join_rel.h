/* Trees for joins. PostgreSQL's search enumerates the legal orders; the engine's costs choose among them. */
#ifndef STRATA_PG_PLANNER_PATHS_JOIN_REL_H
#define STRATA_PG_PLANNER_PATHS_JOIN_REL_H

#include "pg/planner/tree/tree.h"

/* Remembers this way to join, if it is the cheapest for the engine so far. */
void join_rel_consider(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner,
                       JoinType type, const JoinPathExtraData *extra);

/* What every search does once a join has all its paths. */
void join_rel_complete(PlannerInfo *root, RelOptInfo *rel);

#endif
