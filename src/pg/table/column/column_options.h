/* What a table's owner has chosen for a column's encoding. */
#ifndef STRATA_STORAGE_COLUMN_OPTIONS_H
#define STRATA_STORAGE_COLUMN_OPTIONS_H

#include "utils/rel.h"

#include "common/format/chunk.h"

void column_options_init_module(void);

/* A table that is being filled by a rewrite has the options of the one that it will replace. */
EncodeOptions column_options_get(Relation relation, AttrNumber attnum);

#endif
