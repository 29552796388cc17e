/* A query's working memory on its machine. */
#ifndef STRATA_ENGINE_BASE_MEMORY_H
#define STRATA_ENGINE_BASE_MEMORY_H

#include "engine/runtime/query.h"

#define WHOLE_QUERY PROGRAM_MAX_STAGES

/* How much more one structure may take. The rest of the budget is for columns and other queries. */
u64 query_room(const Query *query);

/* Uncleared memory, which lasts until stage `last_stage` has run. */
void *query_allocate(Query *query, u64 size, i32 last_stage);
void *query_try_to_allocate(Query *query, u64 size, i32 last_stage); /* NULL if it does not fit */
void *query_allocate_cleared(Query *query, u64 size, i32 last_stage);

/* Likewise in host memory that a device reaches over its bus: for what is large and gone through in order. */
void *query_allocate_spilled(Query *query, u64 size, i32 last_stage);
void *query_allocate_anywhere(Query *query, u64 size, i32 last_stage); /* spilled if there is no room */

/* Likewise for what only the host will read. If it is small, passes write it there, which saves a copy. */
void *query_allocate_outbound(Query *query, u64 size, i32 last_stage);
bool query_is_spilled(const Query *query, const void *address);

void query_clear(Query *query, void *memory, u64 size);
void query_shrink(Query *query, void *memory, u64 size);
void query_free(Query *query, void *memory);
void query_stage_done(Query *query, i32 stage);

/* Makes host bytes that last as long as the query readable on its machine. */
const void *query_place(Query *query, const void *bytes, u64 size);

#endif
