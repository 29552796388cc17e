/* Reads one row by its TID. */
#ifndef STRATA_PG_TABLE_SCAN_FETCH_H
#define STRATA_PG_TABLE_SCAN_FETCH_H

#include "access/tableam.h"

/*
 * Stores the row if the snapshot sees it. `all_dead`, if given, is set when no snapshot does, even after a
 * crash. For a row that is still in a loader it flushes this backend's or, with a dirty snapshot, waits for
 * the other's transaction. A caller that has an index page locked gets NULLs for such a row instead.
 */
bool fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot, bool *all_dead);

void fetch_add_callbacks(TableAmRoutine *routine);

#endif
