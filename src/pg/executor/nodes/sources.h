/* Gives the engine what it asks of a query's sources: segments, chunks and fed rows. */
#ifndef STRATA_EXECUTOR_SOURCES_H
#define STRATA_EXECUTOR_SOURCES_H

#include "pg/executor/nodes/query_state.h"

typedef struct OpenSource OpenSource;

/* Takes the snapshots of every table, in CurrentMemoryContext. */
OpenSource *sources_open(QueryState *state);
void sources_close(const QueryState *state, OpenSource *sources);

/* The last part of MESSAGE_QUERY. */
void sources_describe(const QueryState *state, const OpenSource *sources, Writer *message);

/* Each answers the incoming request, and returns NULL or what stops it. */
const char *sources_send_segments(const QueryState *state, OpenSource *sources, Conversation *conversation);
const char *sources_send_chunks(const QueryState *state, OpenSource *sources, Conversation *conversation);
const char *sources_send_feed(QueryState *state, Conversation *conversation);

/* Is table_is_disclosed true of every table? */
bool sources_are_disclosed(const QueryState *state);

/* NULL if there is no such table. */
const char *sources_table_name(const QueryState *state, const OpenSource *sources, u64 source, u64 part);

#endif
