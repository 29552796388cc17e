/* Opens the segments that one scan reads, and keeps those that an index may lead back to. */
#ifndef STRATA_PG_TABLE_SEGMENT_SEGMENT_READER_H
#define STRATA_PG_TABLE_SEGMENT_SEGMENT_READER_H

#include "pg/table/segment/open_segment.h"

typedef struct SegmentReader SegmentReader;

/* The reader lasts as long as `parent`, and so must the descriptor. */
SegmentReader *segment_reader_create(TupleDesc descriptor, MemoryContext parent);

/*
 * The result lasts until the next call, and the relation must stay open while it is read. `in_order` says
 * that the rows will be read in the order of their positions, and the segment before not again.
 */
OpenSegment *segment_reader_seek(SegmentReader *reader, Relation relation, const SegmentEntry *entry,
                                 bool in_order);

#endif
