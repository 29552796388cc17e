/* Trees for what follows FROM and WHERE: grouping, windows, DISTINCT, set operations and ORDER BY. */
#ifndef STRATA_PG_PLANNER_PATHS_UPPER_REL_H
#define STRATA_PG_PLANNER_PATHS_UPPER_REL_H

#include "pg/planner/rewrite/query.h"
#include "pg/planner/tree/tree.h"

/* The relation that joins all of FROM has all its paths. Offers the engine's, unless it can go further. */
void upper_rel_from_finished(PlannerInfo *root, RelOptInfo *rel);

void upper_rel_consider_grouping(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel);
void upper_rel_consider_distinct(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel);

void upper_rel_consider_windows(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel);

/* `rel` is the final relation of a query that is a set operation, so it includes ORDER BY and LIMIT. */
void upper_rel_consider_set_operation(PlannerInfo *root, RelOptInfo *rel);

#endif
