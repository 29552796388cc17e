/* Keeps approximations from a role that may not see every row, since a bound could reveal hidden ones. */
#ifndef STRATA_PG_EXECUTOR_NODES_BOUNDS_H
#define STRATA_PG_EXECUTOR_NODES_BOUNDS_H

#include "pg/executor/nodes/query_state.h"

/* The plan's program, or for such a role a copy whose pipelines are all exact. */
Program bounds_permitted_program(const QueryState *state);

#endif
