/* Reads single values out of segments, one segment at a time. */
#ifndef STRATA_STORAGE_SEGMENT_READER_H
#define STRATA_STORAGE_SEGMENT_READER_H

#include "pg/table/segment/segment.h"

typedef struct SegmentReader SegmentReader;

/* The reader lasts as long as `parent`. The descriptor need not be the relation's present one. */
SegmentReader *segment_reader_create(TupleDesc descriptor, MemoryContext parent);

/* `in_order` says that the rows will be read in the order of their positions, as a scan reads them. */
void segment_reader_seek(SegmentReader *reader, Relation relation, const SegmentEntry *entry, bool in_order);

/* Columns count from 0. A value passed by reference lasts as long as CurrentMemoryContext. */
Datum segment_reader_value(SegmentReader *reader, int index, uint32 position, bool *is_null);

#endif
