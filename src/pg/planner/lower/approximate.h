/* Decides which pipelines may go by approximations. */
#ifndef STRATA_PG_PLANNER_LOWER_APPROXIMATE_H
#define STRATA_PG_PLANNER_LOWER_APPROXIMATE_H

#include "pg/planner/lower/draft.h"

/* A join stores its built side exactly, so for bounds the aggregated rows should be those that probe. */
Tree *tree_to_approximate(Tree *tree);

/* `tree` is the whole program's. Call this once its stages have all their columns. */
void approximate_where_possible(Lowering *lowering, const Tree *tree);

#endif
