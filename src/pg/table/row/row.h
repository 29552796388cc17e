/* Finds one row by its number: its state, and where its values lie. */
#ifndef STRATA_STORAGE_ROW_H
#define STRATA_STORAGE_ROW_H

#include "pg/table/segment/tail.h"

typedef enum RowPlace {
    ROW_IN_SEGMENT,
    ROW_IN_TAIL,
    ROW_IN_LOADER, /* in the memory of the backend that has claimed the group */
} RowPlace;

typedef struct Row {
    RowNumber number;
    RowState state; /* with xmin and cmin filled in */
    RowPlace place;
    SegmentEntry segment;
    uint32 position;
    Buffer states; /* while the row is open */
} Row;

/* These return false if the row was never stored, or is marked dead. */
bool row_find(Relation relation, RowNumber number, Row *row);
/* Keeps the state page locked exclusively until row_close(), which first stores the state if `save`. */
bool row_open(Relation relation, RowNumber number, Row *row);
void row_close(Relation relation, Row *row, bool save);

/* Marks a row that this transaction has inserted as dead to everyone. */
void row_kill(Relation relation, RowNumber number);

static inline RowNumber state_successor(const RowState *state)
{
    return (RowNumber)state->successor_high << 32 | state->successor_low;
}

static inline void state_set_successor(RowState *state, RowNumber successor)
{
    state->flags |= ROW_HAS_SUCCESSOR;
    state->successor_low = (uint32)successor;
    state->successor_high = successor >> 32;
}

static inline TailItem state_tail_item(const RowState *state)
{
    return (TailItem){state->tail_page, state->tail_item};
}

#endif
