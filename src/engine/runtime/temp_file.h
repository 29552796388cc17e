/*
 * Memory that is a temporary file, which the system writes out and reads back as it needs the room. The file
 * has no name, so nothing is left of it after a cancel or a crash.
 */
#ifndef STRATA_ENGINE_RUNTIME_TEMP_FILE_H
#define STRATA_ENGINE_RUNTIME_TEMP_FILE_H

#include "engine/runtime/query.h"

/* How much more the query's temp_file_limit allows. */
u64 temp_file_room(const Query *query);

/* Zeros. The block has no slab. It declines the query if the limit or the disk does not allow it. */
Block temp_file_map(Query *query, u64 size);

/* Keeps the first `size` bytes. With none, the block is gone. */
void temp_file_shrink(Query *query, Block *block, u64 size);

#endif
