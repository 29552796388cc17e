/* Lowers a sort, and the window functions over it. */
#ifndef STRATA_PG_PLANNER_LOWER_WINDOW_H
#define STRATA_PG_PLANNER_LOWER_WINDOW_H

#include "pg/planner/lower/draft.h"

List *lower_window(Lowering *lowering, const Tree *tree);

#endif
