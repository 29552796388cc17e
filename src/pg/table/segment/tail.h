/* The tail: rows that wait, as heap tuples, for VACUUM to seal them into segments. */
#ifndef STRATA_PG_TABLE_SEGMENT_TAIL_H
#define STRATA_PG_TABLE_SEGMENT_TAIL_H

#include "access/htup.h"

#include "pg/table/column/column_builder.h"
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

/*
 * Locks a group with room that no loader has claimed, exclusively, adding one if need be. It waits for no
 * loader.
 */
Buffer tail_lock_open_group(Relation relation, uint32 *group);

/*
 * Detoasts the values, which may be links, and adds the row to any open group. No page may be locked, and
 * header_note_writer() has been called. After an error the row is either absent or whole.
 */
RowNumber tail_insert(Relation relation, TupleDesc descriptor, Datum *values, bool *nulls, RowOrigin origin);

/*
 * Adds the columns' rows from `*done` to `count` to a group that this backend has claimed, several to a WAL
 * record. `*done` stays right if that fails. It frees only some of what it allocates.
 */
void tail_insert_claimed(Relation relation, uint32 group, TupleDesc descriptor, ColumnBuilder *columns,
                         uint32 count, RowOrigin origin, uint32 *done);

/*
 * The tuple's data is palloc'd, and its large values are links. Its header's transaction fields mean nothing.
 * Raises data_corrupted if the item is not that row.
 */
HeapTupleData tail_read(Relation relation, RowNumber row, TailItem item);

/* The links of a tuple that tail_read() gave, as a palloc'd array; or NULL. */
ValueLink *tail_links(HeapTuple tuple, int *count);

Blob tail_large_row(Relation relation, BlockNumber head);

#endif
