/* Holds back a command's rows for an ordered table, and writes them sorted. Only then have they TIDs. */
#ifndef STRATA_PG_TABLE_SEGMENT_SORTED_LOAD_H
#define STRATA_PG_TABLE_SEGMENT_SORTED_LOAD_H

#include "executor/tuptable.h"
#include "utils/resowner.h"

#include "pg/table/segment/tail.h"

typedef struct SortedLoad SortedLoad;

/*
 * NULL if the table has no order. The load lies in CurrentMemoryContext, and its files belong to `owner`.
 * `others` is how many loads the backend has already, which share maintenance_work_mem.
 */
SortedLoad *sorted_load_begin(Relation relation, RowOrigin origin, ResourceOwner owner, int others);

/* Rows with equal keys keep the order of their labels. */
void sorted_load_add(SortedLoad *load, Relation relation, TupleTableSlot *slot, uint64 label);
uint64 sorted_load_rows(const SortedLoad *load);

/* Is told of a segment that has been linked, and of its rows' labels. */
typedef void SegmentWritten(void *context, uint32 group, const SegmentEntry *entry, const uint64 *labels);

/*
 * Without `written`, a few rows go to the tail. No page may be locked. Once this has failed, it fails
 * whenever it is called again.
 */
void sorted_load_write(SortedLoad *load, Relation relation, SegmentWritten *written, void *context);
void sorted_load_free(SortedLoad *load);

#endif
