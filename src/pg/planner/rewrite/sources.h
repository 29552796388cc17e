/* Trees for the items of FROM that read no strata table, where a feed would not do or would be slower. */
#ifndef STRATA_PG_PLANNER_REWRITE_SOURCES_H
#define STRATA_PG_PLANNER_REWRITE_SOURCES_H

#include "pg/planner/tree/tree.h"

/*
 * generate_series; VALUES that reads another relation or query; or the one row of a query without FROM. It
 * lacks the relation's conditions. NULL for anything else.
 */
Tree *source_generated(PlannerInfo *root, const RelOptInfo *rel);

/*
 * A table of another kind, fed whole with the columns of `exprs`. The engine runs its conditions, so they may
 * read Params that PostgreSQL will not set, or raise for rows never asked for. NULL if it cannot.
 */
Tree *source_fed_whole(PlannerInfo *root, RelOptInfo *rel, List *exprs);

/* `exprs` with a Param for each reference to a relation outside `own`. It adds those to `*lateral`. */
List *source_lateral_exprs(PlannerInfo *root, List *exprs, Relids own, List **lateral);

#endif
