/* A query's working memory on its device. Operators describe buffers (ir/job.h) and leave these alone. */
#ifndef STRATA_ENGINE_RUNTIME_MEMORY_H
#define STRATA_ENGINE_RUNTIME_MEMORY_H

#include "engine/runtime/query.h"

#define WHOLE_QUERY PROGRAM_MAX_STAGES

/* How much more one structure may take. The rest of the pool is for columns and other queries. */
u64 query_room(const Query *query);

/* Uncleared memory, which lasts until stage `last_stage` has run. It declines the query if there is none. */
void *query_allocate(Query *query, u64 size, i32 last_stage);
void *query_try_to_allocate(Query *query, u64 size, i32 last_stage); /* NULL if it does not fit */

/* For what is large and gone through in order: in the device's overflow pool, or without one in a file. */
u64 query_overflow_room(const Query *query);
void *query_allocate_spilled(Query *query, u64 size, i32 last_stage);
void *query_allocate_anywhere(Query *query, u64 size, i32 last_stage); /* spilled if there is no room */

/* Likewise for what only the host will read. If it is small, passes write it there, which saves a copy. */
void *query_allocate_outbound(Query *query, u64 size, i32 last_stage);

/* `memory` is an allocation's start. */
bool query_is_on_host(const Query *query, const void *memory);
void query_shrink(Query *query, void *memory, u64 size);

/* These wait for the device first. NULL is ignored. */
void query_free(Query *query, void *memory);
void query_stage_done(Query *query, i32 stage);

#endif
