/* The requests that a query makes of its own backend. A reply lasts until the next one arrives. */
#ifndef STRATA_ENGINE_RUNTIME_ASK_H
#define STRATA_ENGINE_RUNTIME_ASK_H

#include "engine/runtime/query.h"

const SegmentListing *ask_segments(Query *query, i32 source, u64 part, u64 *count);

/* The last reply can be used while the backend reads. Await the new one before declining the query. */
void ask_for_chunks(Query *query, i32 source, const ChunkRequest *requests, u64 count);
Reader await_chunks(Query *query);

/* The rows last as long as the request. */
Rows ask_feed(Query *query, i32 source);

/* Would reading the parameter make the backend run code that may raise an error or have an effect? */
static inline bool param_is_deferred(const Query *query, i64 param)
{
    return query->request->params[param].width == 0;
}

/* Has a deferred parameter evaluated. The rows last as long as the request. */
const Rows *ask_param(Query *query, i64 param);

/* For the first of the rows, at least one. */
Rows ask_answers(Query *query, i64 function, EvaluationKind evaluation, const Rows *arguments,
                 ValueType result);

/* Each sends the request's `outgoing` as part of the result, and waits until the backend wants more. */
void ask_to_store(Query *query);
void ask_to_take(Query *query, MessageKind result_or_batch);

_Noreturn void query_malformed(Query *query, const char *what);

#endif
