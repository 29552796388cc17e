/* Joins on an OR, each of whose arms has an equality. They run as one join for each arm. */
#ifndef STRATA_PG_PLANNER_REWRITE_ALTERNATIVES_H
#define STRATA_PG_PLANNER_REWRITE_ALTERNATIVES_H

#include "pg/planner/tree/tree.h"

/* For TreeJoin.alternatives; NIL if there is no such condition. */
List *join_alternatives(const Tree *outer, const TreeJoin *join);

/* The join that yields the pairs which meet this alternative, and no earlier one. */
TreeJoin join_by_alternative(const TreeJoin *join, int number);

#endif
