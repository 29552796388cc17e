/*
 * Moves rows into new segments, as an update that changes nothing would, but unseen by triggers and logical
 * decoding. A row's values never change, so the rows are sorted once, and each step moves those that are
 * still current.
 */
#ifndef STRATA_PG_TABLE_ORDER_RELOCATION_H
#define STRATA_PG_TABLE_ORDER_RELOCATION_H

#include "utils/rel.h"
#include "utils/snapshot.h"

#include "pg/table/order/order_survey.h"

typedef struct Relocation Relocation;

/* It lies in CurrentMemoryContext, and has a file that outlasts transactions. So it must be ended after an
 * error too. */
Relocation *relocation_create(void);
void relocation_end(Relocation *relocation);

/* Sorts the rows of these RowSpans that the snapshot sees, in place of any that are left. */
void relocation_sort(Relocation *relocation, Relation relation, const List *order, const List *spans,
                     Snapshot snapshot);

/*
 * Moves the rows of one segment, under RowExclusiveLock and a snapshot of this transaction. It waits for no
 * row, and adds those that others hold to `*held`. Returns false if none are left, or the table has been
 * rewritten or given a column.
 */
bool relocation_step(Relocation *relocation, Relation relation, Snapshot snapshot, uint64 *held);

#endif
