/* Gives the engine what it asks of a query's sources: segments, chunks and fed rows. */
#ifndef STRATA_PG_EXECUTOR_NODES_SOURCES_H
#define STRATA_PG_EXECUTOR_NODES_SOURCES_H

#include "pg/executor/nodes/query_state.h"

typedef struct OpenSource OpenSource;

/*
 * An array by source, in CurrentMemoryContext, with each table as the executor's snapshot sees it. Closing
 * keeps the tables' locks; after an error the resource owner closes them.
 */
OpenSource *sources_open(QueryState *state);
void sources_close(const QueryState *state, OpenSource *sources);

/* The part of MESSAGE_QUERY that follows the functions' identities. */
void sources_describe(const QueryState *state, const OpenSource *sources, Writer *message);

/* Each checks the incoming request, writes its answer to `outgoing`, and returns NULL or what stops it. */
const char *sources_send_segments(const QueryState *state, OpenSource *sources, Conversation *conversation);
const char *sources_send_chunks(const QueryState *state, OpenSource *sources, Conversation *conversation);
const char *sources_send_feed(QueryState *state, Conversation *conversation);

/* Is table_is_disclosed true of every table? */
bool sources_are_disclosed(const QueryState *state);

/* NULL if there is no such table. */
const char *sources_table_name(const QueryState *state, const OpenSource *sources, u64 source, u64 part);

#endif
