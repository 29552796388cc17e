/* A query as it came from the backend. It outlives a run, so that another device can take over. */
#ifndef STRATA_ENGINE_RUNTIME_REQUEST_H
#define STRATA_ENGINE_RUNTIME_REQUEST_H

#include "common/program/program.h"
#include "common/protocol/message.h"

/* Which rows and columns a SOURCE_TABLE names, as the query's message gives them. */
typedef struct TableRequest {
    u64 part_count;
    const Id128 *versions;
    const u64 *column_keys; /* part by part */
    const u64 *dictionary_keys;
} TableRequest;

typedef struct StoreRequest {
    const StoreTarget *target; /* NULL if the rows go back as values */
    const StoreColumn *columns;
} StoreRequest;

typedef struct Request {
    QueryHeader header;
    Program program;
    Rows *params;           /* a deferred one has no columns until ask_param has fetched it */
    Message *param_replies; /* by parameter: what a fetched one lies in */
    const FunctionHeader *functions;
    TableRequest *tables; /* by source */
    Message *feeds;       /* by source, once fetched */
    StoreRequest store;

    /* The conversation that goes on about it. */
    Channel *channel;
    Writer outgoing;
    Message reply; /* the backend's latest */
    double start;
    double next_cancel_check;
    _Atomic double asked_at; /* while it waits for the backend; otherwise 0 */
    bool is_careful;         /* a first run has met a row that only an EXPR_OR_ELSE can do */
    bool runs_alone;         /* it has run out of memory beside others, and now waits for them to end */
    bool has_answered;       /* the backend has part of the result, so the query cannot start again */
} Request;

#define STALLED_MS 1000

/* Its backend may itself be waiting for another query, so none should wait for this one. Any thread may ask.
 */
static inline bool request_is_stalled(const Request *request, double now)
{
    double asked_at = request->asked_at;
    return asked_at != 0 && now >= asked_at + STALLED_MS;
}

#endif
