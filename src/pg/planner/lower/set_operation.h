/* Lowers UNION, INTERSECT and EXCEPT: one stage groups all members' rows, and counts each side's. */
#ifndef STRATA_PG_PLANNER_LOWER_SET_OPERATION_H
#define STRATA_PG_PLANNER_LOWER_SET_OPERATION_H

#include "pg/planner/lower/draft.h"

List *lower_set(Lowering *lowering, const Tree *tree);

#endif
