/* Gathers rows and writes them out as a segment. */
#ifndef STRATA_PG_TABLE_SEGMENT_SEGMENT_BUILDER_H
#define STRATA_PG_TABLE_SEGMENT_SEGMENT_BUILDER_H

#include "executor/tuptable.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/page/layout.h"

/* Fewer rows go to the tail. */
#define MIN_SEGMENT_ROWS 1024

typedef struct SegmentBuilder {
    MemoryContext memory;
    uint32 rows;
    Size bytes; /* as counted against GROUP_MAX_BYTES */
    uint32 first;
    uint32 span;
    RowMapBlock *map;                     /* NULL until an offset is left out */
    Inserter inserter;                    /* of the first row */
    i64 *inserter_codes[INSERTER_CHUNKS]; /* NULL until two rows differ */
    List *large_values;                   /* by row within a column, which holds empty strings */
    int column_count;
    ColumnBuilder columns[FLEXIBLE_ARRAY_MEMBER];
} SegmentBuilder;

/* The builder has its own memory under `parent`, and keeps no pointer to the descriptor. */
SegmentBuilder *segment_builder_create(TupleDesc descriptor, MemoryContext parent);
void segment_builder_free(SegmentBuilder *builder);

/*
 * Copies the row at this offset of its group. Offsets must rise. A value may be a link. After an error the
 * builder can only be freed.
 */
void segment_builder_add(SegmentBuilder *builder, uint32 offset, TupleTableSlot *slot);

/* The same for `count` rows at the next offsets, with a batch for each column. No offset was left out. */
void segment_builder_add_batch(SegmentBuilder *builder, const ColumnBatch *columns, uint32 first,
                               uint32 count);

static inline bool segment_builder_is_full(const SegmentBuilder *builder)
{
    return builder->first + builder->span == GROUP_ROWS || builder->bytes >= GROUP_MAX_BYTES;
}

/* Keeps the inserters that were given for each row even if they are alike, so that another xid can write the
 * rows. */
void segment_builder_list_inserters(SegmentBuilder *builder);

/* Says who inserted the row that was added last. Either all rows or none get this call. */
void segment_builder_set_inserter(SegmentBuilder *builder, Inserter inserter);

/* The size of the blob. `model` holds the chunks of the segment before, or zeros, and gets this one's. */
uint64 segment_builder_measure(SegmentBuilder *builder, Relation relation, ChunkEntry *model);

/*
 * Writes the rows, as `inserter`'s, under blob_write()'s rules. The segment is not yet linked. Its widths
 * follow those of a segment in or before `group`.
 */
SegmentEntry segment_builder_write(SegmentBuilder *builder, Relation relation, uint32 group,
                                   Inserter inserter);

/* For VACUUM: writes the rows as a frozen segment, which is not yet linked. False if the disk is full. */
bool segment_builder_seal(SegmentBuilder *builder, Relation relation, uint32 group, SegmentEntry *entry);

/*
 * Writes the rows as the group's last segment, and ends the claim on the group. The caller has that claim, or
 * the table to itself, and its first row has the group's next offset. `xmin` and `cmin` decide who sees the
 * rows. Those that were given no inserter show them too, or the claim's xid if they come frozen. After an
 * error nothing is linked, and the builder keeps its rows.
 */
void segment_builder_append(SegmentBuilder *builder, Relation relation, uint32 group, TransactionId xmin,
                            CommandId cmin);

#endif
