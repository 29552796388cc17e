/* Which rows are NULL: a row mask, or on disk a short list of the rows that differ from the rest. */
#ifndef STRATA_COMMON_FORMAT_NULLS_H
#define STRATA_COMMON_FORMAT_NULLS_H

#include "common/format/chunk_layout.h"

/* A list is used when it takes a quarter of the mask's bytes or less. */
#define MAX_LISTED_NULLS (SEGMENT_MAX_ROWS / 128)

NullForm nulls_choose_form(const ChunkSummary *summary);
u32 nulls_listed(const Chunk *header);

void nulls_write(const bool *nulls, Chunk *chunk);
const char *nulls_verify(const Chunk *chunk);

/* Fills the zeroed mask of `opened`. */
void nulls_open(const Chunk *stored, Chunk *opened);

#endif
