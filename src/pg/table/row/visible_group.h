/*
 * The rows of one group that a snapshot sees. A row never leaves its group, so groups can be read one at a
 * time, by any worker, whatever VACUUM does in between.
 */
#ifndef STRATA_PG_TABLE_ROW_VISIBLE_GROUP_H
#define STRATA_PG_TABLE_ROW_VISIBLE_GROUP_H

#include "utils/snapshot.h"

#include "pg/table/row/row.h"

#define IN_TAIL PG_UINT16_MAX

typedef struct GroupRow {
    uint32 offset;
    uint32 place; /* the position in its segment, or its tail page */
    uint16 tail_item;
    uint16 segment; /* an index in the group's page, or IN_TAIL */
} GroupRow;

static inline TailItem group_row_item(const GroupRow *row)
{
    return (TailItem){row->place, row->tail_item};
}

typedef struct SegmentRows {
    uint32 count;
    u32 *mask; /* NULL if `count` is 0 or all the segment's rows */
    RowMapBlock *map;
} SegmentRows;

typedef struct VisibleGroup {
    Relation relation;
    uint32 number;
    GroupPage page;
    SegmentRows segments[GROUP_MAX_SEGMENTS];
    GroupRow *tail; /* in row order */
    uint32 tail_count;
    TransactionId newest_writer; /* of those whose outcome mattered, or InvalidTransactionId */
    uint64 dead_rows;            /* that VACUUM has yet to see */
} VisibleGroup;

/*
 * NULL if the group does not exist. The result is many pieces of CurrentMemoryContext, freed only with it,
 * and holds no pin. Rows that are still in a loader are left out. With `check_conflicts` it reports to
 * SERIALIZABLE, and the caller has taken its predicate lock already.
 */
VisibleGroup *visible_group_load(Relation relation, uint32 number, Snapshot snapshot, bool check_conflicts);

uint32 visible_group_count(const VisibleGroup *group);

/*
 * Lists the rows from offset `first` to `end` in row order, and returns how many there are. `rows` has room
 * for them all. Call it in the memory context that the group was loaded in.
 */
uint32 visible_group_list(VisibleGroup *group, uint32 first, uint32 end, GroupRow *rows);

/* Lists all visible_group_count() rows, in palloc'd memory. */
GroupRow *visible_group_rows(VisibleGroup *group);

/* The index of the first listed row whose offset is at least `offset`. */
uint32 group_rows_search(const GroupRow *rows, uint32 count, uint32 offset);

void visible_group_store(const VisibleGroup *group, const GroupRow *row, const bool *wanted, bool in_order,
                         TupleTableSlot *slot);

#endif
