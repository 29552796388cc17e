/* Inserts rows one by one, into any table that COPY can fill. Only the leader can. */
#ifndef STRATA_PG_LOAD_TARGET_ROW_SINK_H
#define STRATA_PG_LOAD_TARGET_ROW_SINK_H

#include "pg/load/target/insertion.h"
#include "pg/load/target/place.h"

typedef struct RowSink RowSink;

/* Unless `may_buffer`, each row is in the table before the next is read. */
RowSink *row_sink_create(Insertion *insertion, Place *place, bool may_buffer);

/* Returns false if a trigger or a foreign table dropped the row. */
bool row_sink_put(RowSink *sink, TupleTableSlot *slot);
void row_sink_end(RowSink *sink);

#endif
