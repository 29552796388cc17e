/* Fills an empty table, which nobody else can see yet, with rows that keep their states. */
#ifndef STRATA_STORAGE_REWRITE_H
#define STRATA_STORAGE_REWRITE_H

#include "executor/tuptable.h"

#include "pg/table/row/row.h"

typedef struct Rewrite Rewrite;

Rewrite *rewrite_begin(Relation relation);

/* Names an old row that will be added with a successor. All such calls come before the first row. */
void rewrite_expect_update(Rewrite *rewrite, RowNumber old, RowNumber old_successor);

void rewrite_add(Rewrite *rewrite, RowNumber old, RowState state, TupleTableSlot *slot);
void rewrite_end(Rewrite *rewrite);

#endif
