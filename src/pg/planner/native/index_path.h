/* Fits PostgreSQL's index paths to a table of compressed columns. */
#ifndef STRATA_PG_PLANNER_NATIVE_INDEX_PATH_H
#define STRATA_PG_PLANNER_NATIVE_INDEX_PATH_H

#include "nodes/pathnodes.h"

/* For a strata table's base relation: charges them for decoding, and has their plans name only the columns
 * that are needed. */
void index_paths_adjust(PlannerInfo *root, RelOptInfo *rel);

#endif
