/* The segments and masks that a snapshot sees, remembered from one query to the next. */
#ifndef STRATA_STORAGE_SEGMENT_LIST_H
#define STRATA_STORAGE_SEGMENT_LIST_H

#include "pg/table/scan/table_snapshot.h"
#include "pg/table/row/visible_group.h"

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

/* The list lasts until CurrentMemoryContext is reset. */
const SegmentList *segment_list_get(Relation relation, Snapshot snapshot);

#endif
