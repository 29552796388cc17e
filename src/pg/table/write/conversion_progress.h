/* Shows in pg_stat_progress_cluster how far ALTER TABLE or REFRESH has come in filling a
 * table's replacement. */
#ifndef STRATA_PG_TABLE_WRITE_CONVERSION_PROGRESS_H
#define STRATA_PG_TABLE_WRITE_CONVERSION_PROGRESS_H

#include "utils/rel.h"

/* These do nothing for a table that replaces none, or while another command is reporting. */
void conversion_progress_add(Relation relation, int rows);
void conversion_progress_end(Relation relation);

#endif
