/* The access method's callbacks for ANALYZE and TABLESAMPLE. */
#ifndef STRATA_PG_TABLE_SCAN_SAMPLE_H
#define STRATA_PG_TABLE_SCAN_SAMPLE_H

#include "access/tableam.h"

void sample_add_callbacks(TableAmRoutine *routine);

#endif
