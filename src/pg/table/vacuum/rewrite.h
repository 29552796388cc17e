/* Fills an empty table, which nobody else can see yet, with rows that keep their states. */
#ifndef STRATA_PG_TABLE_VACUUM_REWRITE_H
#define STRATA_PG_TABLE_VACUUM_REWRITE_H

#include "executor/tuptable.h"

#include "pg/table/row/row.h"

typedef struct Rewrite Rewrite;

/* The caller holds AccessExclusiveLock. The state lies in CurrentMemoryContext; rewrite_end() frees it. */
Rewrite *rewrite_begin(Relation relation);

/* Names an old row that will be added with a successor. All such calls come before the first row. */
void rewrite_expect_update(Rewrite *rewrite, RowNumber old, RowNumber old_successor);

/*
 * The state is settled and not dead. It decides who sees the new row, and `inserter` what that shows: the
 * state of a row that has been moved names its mover.
 */
void rewrite_add(Rewrite *rewrite, RowNumber old, RowState state, Inserter inserter, TupleTableSlot *slot);

/* Writes the last rows, and links each updated row to its successor if both were added. */
void rewrite_end(Rewrite *rewrite);

#endif
