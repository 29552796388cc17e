/* The tail: rows that wait, as heap tuples, for VACUUM to seal them into segments. */
#ifndef STRATA_STORAGE_TAIL_H
#define STRATA_STORAGE_TAIL_H

#include "access/htup.h"

#include "pg/table/page/blob.h"

typedef struct TailItem {
    BlockNumber page;
    uint16 item;
} TailItem;

/* Who inserts a row. */
typedef struct RowOrigin {
    TransactionId xmin;
    CommandId cmin;
    uint32 speculative_token; /* or 0 */
} RowOrigin;

/* Locks a group with room that no loader has claimed, exclusively. */
Buffer tail_lock_open_group(Relation relation, uint32 *group);

/* Detoasts the values, and adds the row to any open group. */
RowNumber tail_insert(Relation relation, TupleDesc descriptor, Datum *values, bool *nulls, RowOrigin origin);

/* Adds the next row of a group that this backend has claimed. */
void tail_insert_claimed(Relation relation, uint32 group, TupleDesc descriptor, Datum *values, bool *nulls,
                         RowOrigin origin);

/* The tuple's data is palloc'd. */
HeapTupleData tail_read(Relation relation, RowNumber row, TailItem item);

Blob tail_large_row(Relation relation, BlockNumber head);

#endif
