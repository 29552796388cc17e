/* percentile_cont(ARRAY[...]) and percentile_disc(ARRAY[...]), as one percentile for each fraction. */
#ifndef STRATA_PG_PLANNER_AGGREGATE_PERCENTILE_ARRAY_H
#define STRATA_PG_PLANNER_AGGREGATE_PERCENTILE_ARRAY_H

#include "nodes/primnodes.h"

/* An Aggref for each element; NIL unless it is such an aggregate of a plain constant array without NULLs. */
List *percentile_array_elements(const Aggref *aggref);

/* The aggregate's value, given an expression for each element's. */
Expr *percentile_array_result(const Aggref *aggref, List *elements);

#endif
