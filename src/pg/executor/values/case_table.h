/* Learns from PostgreSQL's own lower and upper what they make of each character;
 * see rules/text_builders.h. */
#ifndef STRATA_PG_EXECUTOR_VALUES_CASE_TABLE_H
#define STRATA_PG_EXECUTOR_VALUES_CASE_TABLE_H

#include "fmgr.h"

/* For a database in UTF-8. Raises an error if the collation's rules go by context in common text. */
const bytea *case_table_for(Oid collation, bool to_upper);

#endif
