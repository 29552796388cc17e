/* The shares of rows that joins leave. They order the joins and size the engine's memory. */
#ifndef STRATA_PG_PLANNER_TREE_SELECTIVITY_H
#define STRATA_PG_PLANNER_TREE_SELECTIVITY_H

#include "pg/planner/tree/tree.h"

/* Sets the join's `selectivity` and `matched`, given the RestrictInfos of its keys and conditions. */
void selectivity_of_join(const Tree *outer, TreeJoin *join, List *keys, List *conditions,
                         SpecialJoinInfo *special);

#endif
