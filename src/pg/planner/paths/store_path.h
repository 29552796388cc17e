/* Lets the engine compute all of an INSERT ... SELECT, CREATE TABLE AS or REFRESH, and hand over whole
 * segments. */
#ifndef STRATA_PG_PLANNER_PATHS_STORE_PATH_H
#define STRATA_PG_PLANNER_PATHS_STORE_PATH_H

#include "nodes/pathnodes.h"

/* Fewer rows are inserted one by one, and may go to the table's tail. */
#define MIN_STORED_ROWS 1024

void store_path_init(void);

/* `rel` is the query's final relation, with all its paths. */
void store_path_consider(PlannerInfo *root, RelOptInfo *rel);

/* At most one is set. */
typedef struct FilledTable {
    IntoClause *created;
    Oid refreshed;
} FilledTable;

/* The strata table that the running statement is about to fill, if any. It is told only once. */
FilledTable store_path_take_table(void);

#endif
