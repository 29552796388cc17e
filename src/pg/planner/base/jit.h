/* Keeps the engine's share of a plan's cost from turning on PostgreSQL's JIT compiler. */
#ifndef STRATA_PG_PLANNER_BASE_JIT_H
#define STRATA_PG_PLANNER_BASE_JIT_H

#include "nodes/nodes.h"

void jit_init(void);

/* Notes that the engine bears this much of the cost of the statement being planned. */
void jit_discount(Cost cost);

#endif
