/* The transition states of PostgreSQL's aggregates, from which a Finalize Aggregate node carries on. */
#ifndef STRATA_PLANNER_AGGREGATE_STATE_H
#define STRATA_PLANNER_AGGREGATE_STATE_H

#include "nodes/primnodes.h"

bool aggregate_has_state(const Aggref *aggref);

/* The state in its serial form, given an expression for each of the engine's parts of the aggregate. */
Node *aggregate_state(const Aggref *aggref, List *parts);

#endif
