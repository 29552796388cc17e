/* Paths and plans for StrataScan, the scan that runs inside the backend. */
#ifndef STRATA_PG_PLANNER_NATIVE_SCAN_PATH_H
#define STRATA_PG_PLANNER_NATIVE_SCAN_PATH_H

#include "nodes/pathnodes.h"

/* For a strata table's base relation: puts StrataScan paths, plain and partial, in place of SeqScan's. */
void scan_path_add(RelOptInfo *rel);

/* Before that. PostgreSQL plans workers by a table's pages; this plans as many as its rows would get on a
 * heap. */
void scan_path_add_workers(PlannerInfo *root, RelOptInfo *rel);

/* Notes what kept an operator above these relations out of the engine; EXPLAIN VERBOSE shows it. */
void scan_path_note_obstacle(PlannerInfo *root, Relids relids, const char *obstacle);

/* The items of a StrataScan's custom_private. Its custom_exprs are the bounds' values. */
typedef enum ScanPrivate {
    SCAN_PRIVATE_BOUNDED,     /* for each bound, its attnum */
    SCAN_PRIVATE_COMPARISONS, /* and its ExprKind */
    SCAN_PRIVATE_EARLY,       /* whether its InitPlan may run before any row needs it */
    SCAN_PRIVATE_OBSTACLES,   /* Strings */
} ScanPrivate;

#endif
