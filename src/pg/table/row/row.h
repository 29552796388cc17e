/* Finds one row by its number: its state, and where its values lie. */
#ifndef STRATA_PG_TABLE_ROW_ROW_H
#define STRATA_PG_TABLE_ROW_ROW_H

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

/*
 * False if the row was never stored, or is marked dead. None of the table's pages may be locked, and none
 * stays so: the state is a copy, which a writer may outdate at once.
 */
bool row_find(Relation relation, RowNumber number, Row *row);

/*
 * The same, but on success it keeps the state page locked exclusively until row_close(), which first stores
 * the state if `save`. In between, the caller must not wait or look up another row. It makes the state page
 * if need be, and so can fail on a full disk.
 */
bool row_open(Relation relation, RowNumber number, Row *row);
void row_close(Relation relation, Row *row, bool save);

/* Marks a row that this transaction has inserted as dead to everyone. */
void row_kill(Relation relation, RowNumber number);

static inline TailItem state_tail_item(const RowState *state)
{
    return (TailItem){state->tail_page, state->tail_item};
}

#endif
