/* Under a LIMIT with no order, a stage reads a growing prefix of its table until it has enough rows. */
#ifndef STRATA_ENGINE_STAGE_PREFIX_H
#define STRATA_ENGINE_STAGE_PREFIX_H

#include "engine/ops/scan/binding.h"

typedef struct Prefix {
    u64 tiles; /* to read next; 0 for all */
    u64 table_tiles;
    u64 wanted_rows;
} Prefix;

Prefix prefix_first(Binder *binder, const Yields *yields, const Stage *stage);

/* Returns false if the rows that the last prefix gave will do. */
bool prefix_grow(Prefix *prefix, u64 rows);

#endif
