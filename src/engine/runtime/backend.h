/* The requests that a query makes of its own backend. A reply lasts until the next one arrives. */
#ifndef STRATA_ENGINE_BASE_BACKEND_H
#define STRATA_ENGINE_BASE_BACKEND_H

#include "engine/runtime/query.h"

const SegmentListing *backend_segments(Query *query, i32 source, u64 part, u64 *count);

/* The last reply can be used while the backend reads. Await the new one before declining the query. */
void backend_ask_for_chunks(Query *query, i32 source, const ChunkRequest *requests, u64 count);
Reader backend_await_chunks(Query *query);

/* The rows last as long as the request. */
Rows backend_feed(Query *query, i32 source);

Rows backend_evaluate(Query *query, i64 function, const Rows *arguments, ValueType result);

/* Sends `query->outgoing` as a MESSAGE_STORE. */
void backend_store(Query *query);

_Noreturn void backend_malformed(Query *query, const char *what);

#endif
