/* Gives buffers their memory, and nodes that wait for the run their values. */
#ifndef STRATA_ENGINE_SCHEDULE_BUFFERS_H
#define STRATA_ENGINE_SCHEDULE_BUFFERS_H

#include "engine/ir/pass.h"

/* Uncleared. It declines the query if there is no room. */
void buffer_allocate(Query *query, Buffer *buffer, u64 size);
void buffer_shrink(Query *query, Buffer *buffer, u64 size);
void buffer_free(Query *query, Buffer *buffer);

/* On the query's device. Host data is placed there at its first use; any other buffer must have memory. */
char *buffer_address(Query *query, Buffer *buffer);

/* Sets the value of each uniform node of a numbered pass, and the address of its filters' bitmaps. */
void pass_resolve(const Pass *pass);

#endif
