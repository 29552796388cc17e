/* Picks and copies PostgreSQL's own paths, to run below a StrataQuery. */
#ifndef STRATA_PLANNER_PATHS_H
#define STRATA_PLANNER_PATHS_H

#include "nodes/pathnodes.h"

/* A copy of the cheapest path that needs no outer relation; NULL if there is none. */
Path *path_cheapest(const RelOptInfo *rel);

/* The path, with those of the expressions that it lacks added to the end of its target. */
Path *path_yielding_also(PlannerInfo *root, Path *path, List *exprs);

/* A scan of a plain table with only these RestrictInfos, yielding these expressions. */
Path *path_scan_with(PlannerInfo *root, const RelOptInfo *rel, List *restrictinfos, List *exprs);

/* The cheapest grouping, changed to apply only these HAVING clauses and yield these expressions; or NULL. */
Path *path_grouping_with(PlannerInfo *root, const RelOptInfo *rel, List *having, List *exprs);

#endif
