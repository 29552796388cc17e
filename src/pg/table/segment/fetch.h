/* Reads one row by its TID. */
#ifndef STRATA_STORAGE_FETCH_H
#define STRATA_STORAGE_FETCH_H

#include "executor/tuptable.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

/* Stores the row if the snapshot sees it. `all_dead`, if given, is set when no snapshot does. */
bool fetch_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot, bool *all_dead);

#endif
