/* What the executor does not tell an access method about the statements that are writing. */
#ifndef STRATA_PG_TABLE_WRITE_WRITING_STATEMENT_H
#define STRATA_PG_TABLE_WRITE_WRITING_STATEMENT_H

#include "executor/execdesc.h"

/* Remembers a statement that has started, until its memory goes. */
void writing_statement_watch(QueryDesc *query);

/*
 * The columns that an update assigns: a palloc'd set of column_member(), from the innermost statement that
 * writes to the table. It is empty where there is none, as in a subscription's worker.
 */
Bitmapset *writing_statement_columns(Relation relation);

/* Whether any has RETURNING, which may ask for system columns. */
bool writing_statement_returns_rows(void);

#endif
