/* Turns the automata that PostgreSQL compiles for a regular expression into a Regex; see rules/regex.h. */
#ifndef STRATA_PG_EXECUTOR_VALUES_AUTOMATA_H
#define STRATA_PG_EXECUTOR_VALUES_AUTOMATA_H

#include "fmgr.h"

/* NULL for a bad pattern, one with back references or lookaround, or one that is too large. The
 * result lasts until the next call. */
const bytea *automata_for(const text *pattern, Oid collation, bool ignores_case, bool with_parts);

#endif
