/* What a parallel worker may not do for the rows that it has written. */
#ifndef STRATA_PG_LOAD_TARGET_REVISIT_H
#define STRATA_PG_LOAD_TARGET_REVISIT_H

#include "pg/load/target/insertion.h"
#include "pg/load/target/place.h"
#include "pg/load/target/segment_writer.h"

/*
 * Reads back the segments of the crew's notes, and gives their rows index entries, the triggers of their
 * keys, and records for logical decoding. The crew has ended, but not the statement.
 */
void revisit_segments(Crew *crew, Insertion *insertion, const LoadedTable *tables, int count, Place *place);

#endif
