/* Lets PostgreSQL prune a scan's partitions when the query starts, by parameters and stable functions. */
#ifndef STRATA_PG_PLANNER_NATIVE_PRUNING_H
#define STRATA_PG_PLANNER_NATIVE_PRUNING_H

#include "pg/planner/tree/tree.h"

/*
 * A feed whose plan is started but never run: the scans in it that have started are the partitions that are
 * left. NULL if planning has pruned all that can be.
 */
Tree *pruning_feed(const Tree *scan);

#endif
