/* Trees for the items of FROM: tables, partitions, UNION ALL, subqueries and CTEs. */
#ifndef STRATA_PG_PLANNER_PATHS_BASE_REL_H
#define STRATA_PG_PLANNER_PATHS_BASE_REL_H

#include "pg/planner/tree/tree.h"

/*
 * Remembers the relation's tree, if it has one. Where the engine can apply only some of a table's clauses,
 * it offers a path that leaves the rest to PostgreSQL instead.
 */
void base_rel_consider(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte);

/* For a relation that has no tree of its own: a way for the engine to generate its rows, or else a feed; or
 * NULL. */
Tree *base_rel_without_table(PlannerInfo *root, RelOptInfo *rel);

#endif
