/* Lets the engine compute all of an INSERT ... SELECT or CREATE TABLE AS, and hand over whole segments. */
#ifndef STRATA_PLANNER_STORE_PATH_H
#define STRATA_PLANNER_STORE_PATH_H

#include "nodes/pathnodes.h"

/* Fewer rows are inserted one by one, and may go to the table's tail. */
#define MIN_STORED_ROWS 1024

void store_path_init(void);

/* `rel` is the query's final relation, with all its paths. */
void store_path_consider(PlannerInfo *root, RelOptInfo *rel);

/* The strata table that the running statement is about to create and fill, if any. It is told only once. */
IntoClause *store_path_take_into(void);

#endif
