/* Runs an aggregate over the engine's lists, in a node of PostgreSQL's own. */
#ifndef STRATA_PG_EXECUTOR_VALUES_LIST_AGGREGATE_H
#define STRATA_PG_EXECUTOR_VALUES_LIST_AGGREGATE_H

#include "common/program/value.h"
#include "nodes/execnodes.h"
#include "pg/executor/values/convert.h"

/* `arguments` has a Var for each list, and `converters` one for each of those. ExecEndNode ends
 * the result. */
PlanState *list_aggregate_start(EState *state, Aggref *aggref, List *arguments, const Converter *converters);

/* Of one row of lists. The value lasts until the next call. */
NullableDatum list_aggregate_run(PlanState *aggregate, const Rows *lists, u64 row);

#endif
