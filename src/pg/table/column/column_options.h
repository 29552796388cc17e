/* What a table's owner has chosen for a column's encoding. */
#ifndef STRATA_PG_TABLE_COLUMN_COLUMN_OPTIONS_H
#define STRATA_PG_TABLE_COLUMN_COLUMN_OPTIONS_H

#include "utils/rel.h"

#include "common/format/chunk.h"

void column_options_init_module(void);

/*
 * Reads a catalog, so no page may be locked. A table that is being filled by a rewrite has the options of the
 * one that it will replace.
 */
EncodeOptions column_options_get(Relation relation, AttrNumber attnum);

/* The attribute numbers of the declared order, as a palloc'd list. The same rules hold. */
List *column_order_get(Relation relation);

#endif
