/* Tells whether the statement that is being planned is a cursor's, which PostgreSQL's PlannerInfo
 * does not. */
#ifndef STRATA_PG_PLANNER_BASE_CURSOR_H
#define STRATA_PG_PLANNER_BASE_CURSOR_H

void cursor_init(void);

/* Is it a cursor that says neither SCROLL nor NO SCROLL, and so moves backwards only if its plan can? */
bool cursor_scrolls_if_plan_can(void);

#endif
