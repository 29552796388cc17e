/* The steps of writing a segment, whether its chunks were encoded in this backend or by the engine. */
#ifndef STRATA_STORAGE_SEGMENT_WRITE_H
#define STRATA_STORAGE_SEGMENT_WRITE_H

#include "pg/table/column/column_form.h"
#include "pg/table/page/layout.h"

/* Finds the chunks of a recent segment, whose widths a new one should keep: kernels are specialised on them.
 */
void segment_find_model(Relation relation, uint32 group, ChunkEntry *model, int columns);
ChunkEntry segment_describe_chunk(const Chunk *chunk, ColumnForm form, uint32 plain_size);

/* Sets each entry's start, and returns the blob's head. */
BlockNumber segment_write_blob(Relation relation, const SegmentEntry *entry, const RowMapBlock *map,
                               ChunkEntry *entries, const Chunk *const *chunks, int count);

/* Makes it the last segment of the group, whose page it unlocks. */
void segment_link(Relation relation, Buffer group, const SegmentEntry *entry, uint64 bytes);

#endif
