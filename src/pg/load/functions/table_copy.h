/* Copies a table's rows into the new file of a rewrite, on several cores. */
#ifndef STRATA_PG_LOAD_FUNCTIONS_TABLE_COPY_H
#define STRATA_PG_LOAD_FUNCTIONS_TABLE_COPY_H

#include "utils/relcache.h"

/* Whether the one can be read, and the other written, in parallel. */
bool table_copy_is_possible(Relation old, Oid new_method);

/* Copies the rows that the active snapshot sees. The caller holds AccessExclusiveLock on both. */
void table_copy_rows(Relation old, Relation new, int workers);

#endif
