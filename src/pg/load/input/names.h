/* Finds a table's column for a name from a file. Such a name is only ever compared, or made an identifier. */
#ifndef STRATA_PG_LOAD_INPUT_NAMES_H
#define STRATA_PG_LOAD_INPUT_NAMES_H

#include "utils/relcache.h"

#define NO_COLUMN (-1)

/*
 * What a new table calls the file's column at `position`: a long name is cut, an empty one is numbered, and a
 * system column's gets an underscore.
 */
char *name_for_column(const char *name, int position);

/*
 * The column, from 0, of that name, or else the only one that differs in case; or NO_COLUMN. It raises an
 * error for a generated column.
 */
int name_find_column(Relation table, const char *name, int position);

/* Whether the option "columns", a list of strings, is absent or has the name, in any case. */
bool name_is_listed(List *columns, const char *name);

#endif
