/* Reads the rows that a command deletes or replaces. One slot serves them all, so that they share open
 * chunks. */
#ifndef STRATA_PG_TABLE_WRITE_OLD_ROW_H
#define STRATA_PG_TABLE_WRITE_OLD_ROW_H

#include "executor/tuptable.h"
#include "utils/rel.h"

/* The slot lasts until the next call, and no longer than CurrentMemoryContext. No page may be locked. */
TupleTableSlot *old_row_fetch(Relation relation, ItemPointer tid, CommandId command);

#endif
