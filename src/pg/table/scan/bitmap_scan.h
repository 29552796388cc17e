/* The access method's callbacks for bitmap scans. */
#ifndef STRATA_PG_TABLE_SCAN_BITMAP_SCAN_H
#define STRATA_PG_TABLE_SCAN_BITMAP_SCAN_H

#include "access/tableam.h"

void bitmap_scan_add_callbacks(TableAmRoutine *routine);

#endif
