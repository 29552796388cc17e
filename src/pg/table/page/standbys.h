/* Whether what is logged for a table may reach the queries of a hot standby. */
#ifndef STRATA_PG_TABLE_PAGE_STANDBYS_H
#define STRATA_PG_TABLE_PAGE_STANDBYS_H

#include "utils/rel.h"

/* True if WAL is being streamed, kept in a physical slot or archived. Nothing's safety may depend on the
 * answer. */
bool standbys_may_read(Relation relation);

#endif
