/* Evaluates a program's lookup and ranking functions for the engine. */
#ifndef STRATA_PG_EXECUTOR_VALUES_LOOKUPS_H
#define STRATA_PG_EXECUTOR_VALUES_LOOKUPS_H

#include "nodes/execnodes.h"

#include "common/program/value.h"
#include "common/protocol/protocol.h"

/*
 * Adds a row to the empty `answers` for each of the first rows of arguments, at least one. An error or a
 * notice becomes VALUE_FAILED. `function` is one of the plan's. Returns NULL, or what stops it.
 */
const char *function_answer(PlanState *node, Node *function, EvaluationKind evaluation, const Rows *arguments,
                            RowsBuilder *answers);

#endif
