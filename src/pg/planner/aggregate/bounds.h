/* Splits and finishes strata.count_bounds, sum_bounds, avg_bounds, min_bounds and max_bounds. */
#ifndef STRATA_PG_PLANNER_AGGREGATE_BOUNDS_H
#define STRATA_PG_PLANNER_AGGREGATE_BOUNDS_H

#include "pg/planner/aggregate/aggregate_rule.h"

/* NULL for any other aggregate. */
const AggregateRule *bounds_rule(const Aggref *aggref);

/* Are there some, and all of them bounds? */
bool aggregates_are_bounds(List *aggregates);

/* The parts hold whether or not their pipeline is approximate. If it is not, they finish as one point. */
void bounds_split(ProgramBuilder *builder, AggregateSplit *split, AggregateFamily family, i32 argument);
Expr *bounds_finish(AggregateFamily family, List *parts);

/* Does the row surely pass its pipeline, with a `value` that is not NULL? */
i32 emit_certain(ProgramBuilder *builder, i32 value);

#endif
