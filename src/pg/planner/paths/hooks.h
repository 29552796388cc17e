/* Where PostgreSQL's planner calls in. */
#ifndef STRATA_PLANNER_HOOKS_H
#define STRATA_PLANNER_HOOKS_H

void planner_init(void);

#endif
