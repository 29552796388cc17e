/* Inserts rows that come as a whole segment. They get no index entries. */
#ifndef STRATA_PG_TABLE_SEGMENT_SEGMENT_IMPORT_H
#define STRATA_PG_TABLE_SEGMENT_SEGMENT_IMPORT_H

#include "pg/table/segment/segment_builder.h"
#include "pg/table/segment/tail.h"

typedef struct EncodedSegment {
    uint32 rows;
    uint64 bytes;           /* as counted against GROUP_MAX_BYTES */
    const Chunk **chunks;   /* one for each of the table's columns */
    const uint64 *payloads; /* the size of each column's values, if its chunk is of CHUNK_BYTES */
} EncodedSegment;

/* The chunks of a recent segment, or zeros: one for each column, palloc'd. */
ChunkEntry *segment_import_model(Relation relation);

/*
 * Returns the new segment, and its group's number in `*group`. The chunks are copied unverified, since every
 * reader checks them. No page may be locked.
 */
SegmentEntry segment_import(Relation relation, const EncodedSegment *segment, RowOrigin origin,
                            uint32 *group);

/* The same for a builder's rows, whose offsets count from 0 with none left out. `origin` is not frozen. A
 * parallel worker may call it. */
SegmentEntry segment_import_rows(Relation relation, SegmentBuilder *builder, RowOrigin origin, uint32 *group);

/*
 * The same for sorted rows. Unless they are few, they get a group to themselves, where sealing adds no others
 * that would widen their bounds. `origin` may be frozen; the rows then show `xid`.
 */
SegmentEntry segment_import_sorted(Relation relation, SegmentBuilder *builder, RowOrigin origin,
                                   TransactionId xid, uint32 *group);

#endif
