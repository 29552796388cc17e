/*
 * Gathers one member's rows for each strata table, and writes them as segments. It checks nothing, and does
 * nothing that a parallel worker may not do.
 */
#ifndef STRATA_PG_LOAD_TARGET_SEGMENT_WRITER_H
#define STRATA_PG_LOAD_TARGET_SEGMENT_WRITER_H

#include "pg/load/parallel/crew.h"
#include "pg/table/segment/segment_import.h"

/* A crew shares an array of these, in the order of their OIDs. */
typedef struct LoadedTable {
    Oid relid;
    bool revisit;          /* the leader has more to do for each row, and gets a SegmentNote */
    pg_atomic_uint64 rows; /* written, and not yet in the leader's statistics */
} LoadedTable;

/* It is followed by each row's packed Place. */
typedef struct SegmentNote {
    int table; /* among the LoadedTables */
    uint32 group;
    SegmentEntry entry;
} SegmentNote;

typedef struct SegmentWriter SegmentWriter;
typedef struct PendingSegment PendingSegment;

SegmentWriter *segment_writer_create(Crew *crew, LoadedTable *tables, int count, CommandId command);

/* The relation must stay open until the writer has finished. */
PendingSegment *segment_writer_open(SegmentWriter *writer, Relation relation);

void segment_writer_add_row(PendingSegment *pending, TupleTableSlot *slot, uint64 place);

/* `row_bytes` is about what a row counts for against GROUP_MAX_BYTES, and `place` is the first one's. */
void segment_writer_add_batch(PendingSegment *pending, const ColumnBatch *columns, uint32 first, uint32 count,
                              Size row_bytes, uint64 place);

/*
 * Writes the segments that are at least this full, where the next rows come from elsewhere in the input and
 * would widen their ranges.
 */
void segment_writer_flush(SegmentWriter *writer, double fullness);

/* Writes all that is left. A table with an order gets its rows only now. */
void segment_writer_finish(SegmentWriter *writer);

/* For the leader: waits for the workers, while it counts their rows as its own inserts. */
void segment_writer_await(SegmentWriter *writer);

#endif
