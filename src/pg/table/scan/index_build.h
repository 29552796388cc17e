/* The access method's callbacks for CREATE INDEX and REINDEX. */
#ifndef STRATA_PG_TABLE_SCAN_INDEX_BUILD_H
#define STRATA_PG_TABLE_SCAN_INDEX_BUILD_H

#include "access/tableam.h"

void index_build_add_callbacks(TableAmRoutine *routine);

#endif
