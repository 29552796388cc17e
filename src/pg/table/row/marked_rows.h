/*
 * Rows that a statement has marked as deleted or updated ahead of the executor, which must then change each
 * of them, in order. Those calls find their work done. Only the innermost statement's rows count.
 */
#ifndef STRATA_PG_TABLE_ROW_MARKED_ROWS_H
#define STRATA_PG_TABLE_ROW_MARKED_ROWS_H

#include "executor/tuptable.h"

#include "pg/table/row/row_batch.h"

typedef struct MarkedRows MarkedRows;

/*
 * Marks a batch that has no successors, as row_batch_mark() does, and sets `*count`. The batch's rows and
 * CurrentMemoryContext must last until marked_rows_end(), which raises an error if a row was passed over.
 */
MarkedRows *marked_rows_begin(const RowBatch *batch, uint32 *count);
void marked_rows_end(MarkedRows *marked);

/* Whether the row is the next to be changed. */
bool marked_row_is_next(Relation relation, ItemPointer tid);
/* Goes on to the following row. A deleted one has NO_ROW for its successor. */
void marked_row_changed(RowNumber successor);

/* If the row is the next to be changed, stores it and returns true. */
bool marked_row_fetch(Relation relation, ItemPointer tid, TupleTableSlot *slot);
/* Whether it is the last that was changed, which its successor's unique checks will meet. */
bool marked_row_was_last(Relation relation, ItemPointer tid);

#endif
