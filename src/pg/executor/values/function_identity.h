/* Tells the engine how each function ranks, and whose answers it may keep for later queries and other
 * connections. */
#ifndef STRATA_PG_EXECUTOR_VALUES_FUNCTION_IDENTITY_H
#define STRATA_PG_EXECUTOR_VALUES_FUNCTION_IDENTITY_H

#include "nodes/nodes.h"

#include "common/plane/portable.h"
#include "pg/planner/emit/query_plan.h"

/* Writes a FunctionHeader for each of the plan's functions. */
void functions_describe(const QueryPlan *plan, Writer *message);

#endif
