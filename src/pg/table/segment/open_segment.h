/* Reads single values out of one segment, and keeps what it has decompressed for them. */
#ifndef STRATA_PG_TABLE_SEGMENT_OPEN_SEGMENT_H
#define STRATA_PG_TABLE_SEGMENT_OPEN_SEGMENT_H

#include "pg/table/segment/segment.h"

typedef struct OpenSegment OpenSegment;

/* It lasts as long as `parent`, and so must the descriptor, which need not be the relation's present one. */
OpenSegment *open_segment_create(TupleDesc descriptor, Segment segment, MemoryContext parent);
void open_segment_free(OpenSegment *open);

/* A segment that is not stored yet, to be read in order. Its chunks, one a column, must outlast it. */
OpenSegment *open_segment_of_chunks(TupleDesc descriptor, const Chunk *const *chunks);

/* Goes on to a scan's next segment, where the same columns are likely to be read. */
void open_segment_replace(OpenSegment *open, Segment segment);

/* Whether rows will be read in the order of their positions, as a scan reads them. */
void open_segment_expect_order(OpenSegment *open, bool in_order);

bool open_segment_is(const OpenSegment *open, Relation relation, const SegmentEntry *entry);
Size open_segment_bytes(OpenSegment *open);

/* Columns count from 0. A value passed by reference lasts as long as CurrentMemoryContext. */
Datum open_segment_value(OpenSegment *open, int index, uint32 position, bool *is_null);

/* The same, but a large value comes as its link. */
Datum open_segment_value_or_link(OpenSegment *open, int index, uint32 position, bool *is_null);

/* Who inserted the row, as far as the segment knows. Returns false if the row's state may know better. */
bool open_segment_inserter(OpenSegment *open, uint32 position, Inserter *inserter);

#endif
