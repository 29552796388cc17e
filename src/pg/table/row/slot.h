/* Tuple slots that point to a stored row, and decode its columns only when they are asked for. */
#ifndef STRATA_STORAGE_SLOT_H
#define STRATA_STORAGE_SLOT_H

#include "executor/tuptable.h"

#include "pg/table/row/row.h"

extern const TupleTableSlotOps row_slot_ops;

/* How a scan reads. */
typedef struct ReadPattern {
    const bool *wanted; /* by column; the others read as NULL. NULL wants all. */
    bool in_order;
} ReadPattern;

void slot_store_segment_row(TupleTableSlot *slot, Relation relation, RowNumber number,
                            const SegmentEntry *segment, uint32 position, ReadPattern pattern);
void slot_store_tail_row(TupleTableSlot *slot, Relation relation, RowNumber number, TailItem item);

/* For a row that was stored with some of these columns wanted, and has not been materialized. */
void slot_want_more(TupleTableSlot *slot, const bool *wanted);

/* A row that is still in a loader gets NULLs. */
void slot_store_row(TupleTableSlot *slot, Relation relation, const Row *row);

void slot_set_row_number(TupleTableSlot *slot, Relation relation, RowNumber number);

#endif
