/*
 * Deletes or updates many rows with one page change for each block. It never waits: a row that anyone else
 * may hold is left to row_lock.h. No page may be locked.
 */
#ifndef STRATA_PG_TABLE_ROW_ROW_BATCH_H
#define STRATA_PG_TABLE_ROW_ROW_BATCH_H

#include "access/multixact.h"
#include "utils/rel.h"

#include "pg/table/page/layout.h"

/* The rows are in rising order, and a snapshot that the caller still has sees each. */
typedef struct RowBatch {
    Relation relation;
    CommandId command;
    MultiXactStatus status; /* of an update or a delete */
    const RowNumber *rows;
    const RowNumber *successors; /* or NULL */
    uint32 count;
} RowBatch;

/* Marks the rows as changed by this transaction, up to the first that is held. Returns how many those are. */
uint32 row_batch_mark(const RowBatch *batch);

/* Gives successors to rows that were marked without, and passes on the locks that others have taken since. */
void row_batch_link(const RowBatch *batch);

#endif
