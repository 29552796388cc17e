/* A table as one MVCC snapshot sees it, in the form the engine reads: segments, masks and chunks. */
#ifndef STRATA_PG_TABLE_SCAN_TABLE_SNAPSHOT_H
#define STRATA_PG_TABLE_SCAN_TABLE_SNAPSHOT_H

#include "utils/rel.h"
#include "utils/snapshot.h"

#include "common/format/chunk.h"
#include "common/plane/chunk_place.h"
#include "pg/table/scan/table_scan.h"

typedef struct TableSnapshot TableSnapshot;

/* Visible rows of the tail appear as further segments, which are encoded when a chunk is asked for. */
typedef struct VisibleSegment {
    Id128 id;        /* equal ids mean equal values, in every database */
    Id128 mask_id;   /* a digest of `mask`, or none */
    const u32 *mask; /* a row mask of the visible rows; NULL if all are */
    uint32 rows;
} VisibleSegment;

/*
 * Flushes this backend's pending rows, and takes SERIALIZABLE's locks and checks. On an unchanged table it
 * does no work per segment. The result lasts until CurrentMemoryContext is reset. While it is used, the
 * relation must stay open and the snapshot active or registered, or VACUUM could reuse the chunks' pages.
 */
TableSnapshot *table_snapshot_take(Relation relation, Snapshot snapshot);

/*
 * Leaves out the segments that the ranges rule out, if that is most of them, and returns how many those are.
 * The engine knows the bounds of codes itself, so this is for strings and Bloom filters. Call it before the
 * others.
 */
uint32 table_snapshot_narrow(TableSnapshot *table, const ColumnRange *ranges, int count);

/* A digest of the segments' ids and masks: backends that see the same rows get the same version. */
Id128 table_snapshot_version(const TableSnapshot *table);

/* Every listed segment has at least one visible row. */
const VisibleSegment *table_snapshot_segments(const TableSnapshot *table, uint32 *count);

/* Gives room for `size` bytes, or NULL if they are no longer wanted. */
typedef void *(*ChunkRoom)(void *context, Size size);

/*
 * Fills `place` and returns true, if one is given and the chunk is large and lies in consecutive pages.
 * Otherwise copies its stored bytes to where `room` says. A column added after the segment was written gets
 * its missing value. The attribute may also be ctid or tableoid.
 */
bool table_snapshot_chunk(TableSnapshot *table, uint32 index, AttrNumber attnum, ChunkPlace *place,
                          ChunkRoom room, void *context);

/* With a segment's id, names a chunk. It covers the missing value: a rolled-back column's number
 * is reused. */
uint64 column_cache_key(Relation relation, AttrNumber attnum);

#endif
