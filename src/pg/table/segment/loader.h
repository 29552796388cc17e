/*
 * Decides where new rows go. A statement's first rows go to the tail. Once it has proved large, it claims
 * the rest of a group, gathers rows in private memory and writes them as a segment.
 */
#ifndef STRATA_STORAGE_LOADER_H
#define STRATA_STORAGE_LOADER_H

#include "executor/tuptable.h"

#include "pg/table/segment/tail.h"

void loader_init_module(void);

/* `bulk` says that the statement is likely to be large. Rows that go straight to the tail are not
 * added to the row estimate. */
RowNumber loader_insert(Relation relation, TupleTableSlot *slot, RowOrigin origin, bool bulk, bool *in_tail);

/* Writes out the rows that this backend holds for the table. No page may be locked. */
void loader_flush(Relation relation);
void loader_flush_all(void);
void loader_flush_command(CommandId command);

/* For a file that is about to be emptied, with no way back. */
void loader_discard(Relation relation);

uint32 loader_pending_rows(Relation relation);

/* Whether this backend has claimed the number. It may have given it to no row yet. */
bool loader_holds(Relation relation, RowNumber number);

#endif
