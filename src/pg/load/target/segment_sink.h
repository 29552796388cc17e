/* Routes and checks rows, and hands them to a SegmentWriter. Indexes and keys are left to revisit_segments().
 */
#ifndef STRATA_PG_LOAD_TARGET_SEGMENT_SINK_H
#define STRATA_PG_LOAD_TARGET_SEGMENT_SINK_H

#include "pg/load/target/insertion.h"
#include "pg/load/target/place.h"
#include "pg/load/target/segment_writer.h"

typedef struct SegmentSink SegmentSink;

SegmentSink *segment_sink_create(Insertion *insertion, Place *place, SegmentWriter *writer,
                                 const bool *routing_columns);
void segment_sink_put_row(SegmentSink *sink, TupleTableSlot *slot);

/*
 * A batch for each of the table's columns, dropped ones too, which take about `bytes` in all. The place is
 * the first row's. Rows are made of them only for a leaf that has something to compute or to check.
 */
void segment_sink_put_batch(SegmentSink *sink, const ColumnBatch *columns, uint32 rows, Size bytes);

#endif
