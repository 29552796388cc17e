/* Lets a new version of a row link to the large values that it has in common with the old one. */
#ifndef STRATA_PG_TABLE_WRITE_KEPT_VALUES_H
#define STRATA_PG_TABLE_WRITE_KEPT_VALUES_H

#include "executor/tuptable.h"
#include "utils/rel.h"

/*
 * Returns `updated` if it shares no large value with the row at `old`. Otherwise it returns a new slot, for
 * the caller to store and drop, with links for those and the very same datums for the rest. No page may be
 * locked.
 */
TupleTableSlot *kept_values_link(Relation relation, ItemPointer old, TupleTableSlot *updated);

#endif
