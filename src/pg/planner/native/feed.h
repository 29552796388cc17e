/* Feeds: relations that PostgreSQL computes and sends to the engine. */
#ifndef STRATA_PG_PLANNER_NATIVE_FEED_H
#define STRATA_PG_PLANNER_NATIVE_FEED_H

#include "nodes/plannodes.h"

#include "pg/planner/tree/tree.h"

/* A finished base or join relation as a feed; NULL if it must not be run a second time or cannot be sent. */
Tree *feed_of_rel(PlannerInfo *root, RelOptInfo *rel);

/* Likewise for the result of a whole planned query. */
Tree *feed_of_query(PlannerInfo *root);

/* The feed's plan, to be a child of a node in `root`'s plan, whichever query the feed belongs to. */
Plan *feed_create_plan(PlannerInfo *root, const Tree *feed);

/* Have they no volatile function, not even in a subquery, and can they be part of two plans? */
bool exprs_run_twice(PlannerInfo *root, List *exprs);

#endif
