/* The parts of a stored segment. An offset counts from the group's start, a position from the segment's. */
#ifndef STRATA_PG_TABLE_SEGMENT_SEGMENT_H
#define STRATA_PG_TABLE_SEGMENT_SEGMENT_H

#include "pg/table/page/blob.h"

#define NO_POSITION PG_UINT32_MAX

typedef struct Segment {
    SegmentEntry entry;
    Blob blob;
    SegmentHeader header;
} Segment;

static inline uint32 segment_map_blocks(const SegmentEntry *entry)
{
    return entry->rows == entry->span ? 0 : (entry->span + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

/* `place` counts from the first offset that the map covers. */
static inline bool map_has_row(const RowMapBlock *map, uint32 place)
{
    return map[place / BLOCK_ROWS].present[place % BLOCK_ROWS / 64] >> place % 64 & 1;
}

/* Like a Blob, a Segment is not closed, and lasts as long as the snapshot under which its entry was read. */
Segment segment_open(Relation relation, const SegmentEntry *entry);
Blob segment_blob(Relation relation, const SegmentEntry *entry);
Blob segment_mask_blob(Relation relation, const SegmentEntry *entry);

/* Columns count from 0. False for one that was added after the segment was written. */
bool segment_chunk_entry(const Segment *segment, int column, ChunkEntry *chunk);

/* For INSERTERS_LISTED; `index` is below INSERTER_CHUNKS. */
ChunkEntry segment_inserter_entry(const Segment *segment, int index);

/* Unless they are INSERTERS_LISTED. */
Inserter segment_common_inserter(const Segment *segment);

/* Whether one of the segment's rows would show the same xmin without this state of its own. */
bool segment_knows_inserter(const Segment *segment, const RowState *state);

void segment_report_chunk(const Segment *segment, const char *problem) __attribute__((noreturn));

/* Returns the chunk verified and opened, in palloc'd memory. */
Chunk *segment_open_chunk(const Segment *segment, const ChunkEntry *chunk);

/* These two return palloc'd memory, or NULL where no row has been dropped, or has died. */
RowMapBlock *segment_load_map(Relation relation, const SegmentEntry *entry);
u32 *segment_load_mask(Relation relation, const SegmentEntry *entry);

/* For VACUUM. Returns the head page of a mask that is not yet linked, or NO_PAGE if the disk is full. */
BlockNumber segment_write_mask(Relation relation, const SegmentEntry *entry, const u32 *mask);

/* A palloc'd row mask of the first `rows` positions. */
u32 *mask_create_full(uint32 rows);
uint32 mask_count(const u32 *mask, uint32 rows);

/* How many of the segment's rows lie before an offset within the span. */
uint32 segment_rows_before(const SegmentEntry *entry, const RowMapBlock *map, uint32 offset);

/* For an offset within the span: its position, or NO_POSITION if the row was dropped. */
uint32 segment_position(const SegmentEntry *entry, const RowMapBlock *map, uint32 offset);

/* The same, reading only what it needs; also NO_POSITION if the row is dead. */
uint32 segment_live_position(Relation relation, const SegmentEntry *entry, uint32 offset);

#endif
