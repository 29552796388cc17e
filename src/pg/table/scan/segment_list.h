/* The segments and masks that a snapshot sees, remembered from one query to the next. */
#ifndef STRATA_PG_TABLE_SCAN_SEGMENT_LIST_H
#define STRATA_PG_TABLE_SCAN_SEGMENT_LIST_H

#include "pg/table/row/visible_group.h"
#include "pg/table/scan/table_snapshot.h"

typedef struct SegmentSource {
    SegmentEntry entry;
    uint32 group;
    const GroupRow *tail_rows; /* NULL for a real segment */
} SegmentSource;

typedef struct SegmentList {
    MemoryContext memory;
    int references;
    Id128 version;
    uint32 count;
    uint32 capacity;
    VisibleSegment *segments;
    SegmentSource *sources;
} SegmentList;

void segment_list_init_module(void);

/*
 * The list lasts until CurrentMemoryContext is reset, and other queries may share it. The caller has flushed
 * its loader and taken its predicate lock. A remembered list names no reused page, since layout_version rises
 * before any is given up.
 */
const SegmentList *segment_list_get(Relation relation, Snapshot snapshot);

/* Some of a list's segments, as a list in CurrentMemoryContext that points into the other. */
const SegmentList *segment_list_select(const SegmentList *whole, const bool *kept);

#endif
