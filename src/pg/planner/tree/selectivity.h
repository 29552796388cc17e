/* The shares of rows that filters and joins leave. They order the joins and size the engine's memory. */
#ifndef STRATA_PLANNER_SELECTIVITY_H
#define STRATA_PLANNER_SELECTIVITY_H

#include "pg/planner/tree/tree.h"

/* By how much PostgreSQL's estimate for a table's RestrictInfos should be multiplied. */
double selectivity_correction(PlannerInfo *root, List *restrictinfos);

/* Sets the join's `selectivity` and `matched`, given the RestrictInfos of its keys and conditions. */
void selectivity_of_join(const Tree *outer, TreeJoin *join, List *keys, List *conditions,
                         SpecialJoinInfo *special);

#endif
