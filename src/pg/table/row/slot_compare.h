/* Tells which columns an update changes. Values are the same if their bytes are, however they are toasted. */
#ifndef STRATA_PG_TABLE_ROW_SLOT_COMPARE_H
#define STRATA_PG_TABLE_ROW_SLOT_COMPARE_H

#include "access/sysattr.h"
#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

/* Columns count from 0. Sets of them are offset, as PostgreSQL's are. */
static inline int column_member(int column)
{
    return column + 1 - FirstLowInvalidHeapAttributeNumber;
}

bool slots_agree_on(TupleTableSlot *a, TupleTableSlot *b, int column);
bool slots_agree_on_all(TupleTableSlot *a, TupleTableSlot *b, const Bitmapset *columns);

#endif
