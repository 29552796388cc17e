/* Rules out segments, and rows of segments, by ranges of codes. */
#ifndef STRATA_STORAGE_RANGE_FILTER_H
#define STRATA_STORAGE_RANGE_FILTER_H

#include "pg/table/scan/table_scan.h"
#include "pg/table/row/visible_group.h"

void range_filter_apply(VisibleGroup *group, const ColumnRange *ranges, int count, ScanCounters *counters);

#endif
