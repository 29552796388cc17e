/* Gathers rows and writes them out as a segment. */
#ifndef STRATA_STORAGE_SEGMENT_BUILDER_H
#define STRATA_STORAGE_SEGMENT_BUILDER_H

#include "executor/tuptable.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/page/layout.h"

typedef struct SegmentBuilder {
    MemoryContext memory;
    uint32 rows;
    Size bytes; /* as counted against GROUP_MAX_BYTES */
    uint32 first;
    uint32 span;
    RowMapBlock *map; /* NULL until an offset is left out */
    int column_count;
    ColumnBuilder columns[FLEXIBLE_ARRAY_MEMBER];
} SegmentBuilder;

SegmentBuilder *segment_builder_create(TupleDesc descriptor, MemoryContext parent);
void segment_builder_free(SegmentBuilder *builder);

/* Adds the row at this offset of its group. Offsets must rise. */
void segment_builder_add(SegmentBuilder *builder, uint32 offset, TupleTableSlot *slot);

/* The size of the blob. `model` holds the chunks of the segment before, or zeros, and gets this one's. */
uint64 segment_builder_measure(SegmentBuilder *builder, Relation relation, ChunkEntry *model);

/* Encodes and writes the rows as a blob, and returns an entry that lacks only xmin and cmin. */
SegmentEntry segment_builder_write(SegmentBuilder *builder, Relation relation, uint32 group);

/* Writes the rows as the group's last segment, and ends the claim on the group. */
void segment_builder_append(SegmentBuilder *builder, Relation relation, uint32 group, TransactionId xmin,
                            CommandId cmin);

#endif
