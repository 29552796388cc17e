/* Lowers joins. */
#ifndef STRATA_PG_PLANNER_LOWER_JOIN_H
#define STRATA_PG_PLANNER_LOWER_JOIN_H

#include "pg/planner/lower/draft.h"

List *lower_join(Lowering *lowering, const Tree *tree);

#endif
