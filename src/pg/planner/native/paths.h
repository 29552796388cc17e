/* Picks and copies PostgreSQL's own paths, to run below a StrataQuery. */
#ifndef STRATA_PG_PLANNER_NATIVE_PATHS_H
#define STRATA_PG_PLANNER_NATIVE_PATHS_H

#include "nodes/pathnodes.h"

/* A copy of the cheapest path that needs no outer relation; NULL if there is none. */
Path *path_cheapest(const RelOptInfo *rel);

/* The path, with those of the expressions that it lacks added to the end of its target. */
Path *path_yielding_also(PlannerInfo *root, Path *path, List *exprs);

/* A scan of a plain table with only these RestrictInfos, yielding these expressions. */
Path *path_scan_with(PlannerInfo *root, const RelOptInfo *rel, List *restrictinfos, List *exprs);

/* The cheapest grouping, changed to apply only these HAVING clauses and yield these expressions; or NULL. */
Path *path_grouping_with(PlannerInfo *root, const RelOptInfo *rel, List *having, List *exprs);

/* The cheapest computation of windows, changed to yield only what its target needs of its input and its
 * calls. */
Path *path_windows_alone(PlannerInfo *root, const RelOptInfo *rel);

/*
 * For a cursor that moves backwards only if its plan can: a view of the relation whose one path is that which
 * PostgreSQL would pick to give that order. Otherwise the relation itself.
 */
const RelOptInfo *rel_for_order(PlannerInfo *root, const RelOptInfo *rel, List *pathkeys);

#endif
