/*
 * Decides where new rows go. A statement's first rows go to the tail. Once it has proved large, it claims
 * the rest of a group, gathers rows in private memory and writes them as a segment.
 */
#ifndef STRATA_PG_TABLE_SEGMENT_LOADER_H
#define STRATA_PG_TABLE_SEGMENT_LOADER_H

#include "executor/tuptable.h"

#include "pg/table/segment/tail.h"

void loader_init_module(void);

typedef struct LoadHints {
    bool bulk;     /* the statement is likely to be large */
    bool may_sort; /* nothing needs the row's TID */
} LoadHints;

/*
 * Copies the row and returns its number, which is final even while the values are in memory; or NO_ROW if it
 * is held back to be sorted. No page may be locked. Rows that go straight to the tail are not added to the
 * row estimate.
 */
RowNumber loader_insert(Relation relation, TupleTableSlot *slot, RowOrigin origin, LoadHints hints,
                        bool *in_tail);

/*
 * Writes out the rows that this backend holds for the table; whatever reads its pages as a whole must call
 * this first. No page may be locked. Commit and PREPARE flush by themselves. After an error the rows stay in
 * memory until the subtransaction that inserted them aborts, and a later call goes on where this one stopped.
 */
void loader_flush(Relation relation);
void loader_flush_all(void);
void loader_flush_command(CommandId command);

/* For a file that is about to be emptied, with no way back. */
void loader_discard(Relation relation);

uint64 loader_pending_rows(Relation relation);

/* Whether this backend has claimed the number. It may have given it to no row yet. */
bool loader_holds(Relation relation, RowNumber number);

#endif
