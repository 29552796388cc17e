/* Hands a query's result to the backend in columnar batches, each when it is asked for. */
#ifndef STRATA_ENGINE_OUTPUT_RESULT_H
#define STRATA_ENGINE_OUTPUT_RESULT_H

#include "engine/bind/relation.h"

/*
 * Sends the first `width` columns, but leaves the last message in the request's `outgoing` and returns its
 * kind. With no rows, that is all the result.
 */
MessageKind result_send(Query *query, const StoredRows *rows, u32 width);

#endif
