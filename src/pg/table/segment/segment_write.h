/* The steps of writing a segment, whether its chunks were encoded in this backend or by the engine. */
#ifndef STRATA_PG_TABLE_SEGMENT_SEGMENT_WRITE_H
#define STRATA_PG_TABLE_SEGMENT_SEGMENT_WRITE_H

#include "pg/table/column/column_form.h"
#include "pg/table/page/layout.h"
#include "pg/table/segment/annex.h"

/* Finds the chunks of a recent segment, whose widths a new one should keep: kernels are specialised
 * on them. */
void segment_find_model(Relation relation, uint32 group, ChunkEntry *model, int columns);
ChunkEntry segment_describe_chunk(const Chunk *chunk, ColumnForm form, uint32 plain_size);

typedef struct SegmentContents {
    SegmentHeader header;
    const RowMapBlock *map;
    ChunkEntry *entries; /* one for each chunk; writing sets their starts */
    const Chunk *const *chunks;
    const LinkedValues *linked; /* for each column, or NULL */
} SegmentContents;

/*
 * Returns the blob's head, under blob_write()'s rules. No page may be locked. If `optional`, a full disk
 * gives NO_PAGE instead of an error.
 */
BlockNumber segment_write_contents(Relation relation, const SegmentEntry *entry,
                                   const SegmentContents *contents, bool optional);

/* The same for a chunk a column, where the entry's xmin and cmin inserted every row. */
BlockNumber segment_write_blob(Relation relation, const SegmentEntry *entry, const RowMapBlock *map,
                               ChunkEntry *entries, const Chunk *const *chunks, int count);

/*
 * Makes it the last segment of the group and ends any claim, in one WAL record, so that its numbers always
 * have either a claim or their rows. The group's page comes locked exclusively, and is let go.
 */
void segment_link(Relation relation, Buffer group, const SegmentEntry *entry, uint64 bytes);

#endif
