/* Evaluates a program's lookup and ranking functions for the engine. */
#ifndef STRATA_EXECUTOR_FUNCTIONS_H
#define STRATA_EXECUTOR_FUNCTIONS_H

#include "nodes/execnodes.h"

#include "common/program/value.h"

/* A name for the function's answers, or none if they can change from query to query. */
Id128 function_identity(Node *function);

/* Adds a row to `answers` for each argument, raising none of their errors. Returns NULL, or what stops it. */
const char *function_answer(PlanState *node, Node *function, const Rows *arguments, RowsBuilder *answers);

#endif
