/* Where PostgreSQL's planner calls in. */
#ifndef STRATA_PG_PLANNER_PATHS_HOOKS_H
#define STRATA_PG_PLANNER_PATHS_HOOKS_H

void planner_init(void);

#endif
