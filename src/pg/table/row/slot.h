/* Tuple slots that point to a stored row, and decode its columns only when they are asked for. */
#ifndef STRATA_PG_TABLE_ROW_SLOT_H
#define STRATA_PG_TABLE_ROW_SLOT_H

#include "executor/tuptable.h"

#include "pg/table/row/row.h"

extern const TupleTableSlotOps row_slot_ops;

/* How a scan reads. */
typedef struct ReadPattern {
    const bool *wanted; /* by column; the others read as NULL. NULL wants all. */
    bool in_order;
} ReadPattern;

/*
 * These read nothing yet. Until the slot is cleared or materialized, the relation must stay open, `wanted`
 * must last, and the backend must keep the snapshot under which it found the row, since that alone keeps
 * VACUUM from reusing the row's pages.
 */
void slot_store_segment_row(TupleTableSlot *slot, Relation relation, RowNumber number,
                            const SegmentEntry *segment, uint32 position, ReadPattern pattern);
void slot_store_tail_row(TupleTableSlot *slot, Relation relation, RowNumber number, TailItem item,
                         const bool *wanted);

/* From now on the slot has links for large values, and must be kept from PostgreSQL. */
void slot_keep_links(TupleTableSlot *slot);

/* For a row that was stored with some of these columns wanted, and has not been materialized. */
void slot_want_more(TupleTableSlot *slot, const bool *wanted);

/* From now on, slot_store_row reads just these columns. They must last as long as the slot. */
void slot_fetch_only(TupleTableSlot *slot, const bool *wanted);

/* A row that is still in a loader gets NULLs. */
void slot_store_row(TupleTableSlot *slot, Relation relation, const Row *row);

/* Who inserted the slot's row. False if it is not stored, or is marked dead. */
bool slot_inserter(TupleTableSlot *slot, Inserter *inserter);

/* The same without a search. The row with this state was stored in the slot, and no VACUUM has run since. */
Inserter slot_inserter_given(TupleTableSlot *slot, const RowState *state);

void slot_set_row_number(TupleTableSlot *slot, Relation relation, RowNumber number);

#endif
