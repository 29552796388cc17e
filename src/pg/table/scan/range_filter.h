/* Rules out segments, and rows of segments, by ranges of codes. */
#ifndef STRATA_PG_TABLE_SCAN_RANGE_FILTER_H
#define STRATA_PG_TABLE_SCAN_RANGE_FILTER_H

#include "pg/table/row/visible_group.h"
#include "pg/table/scan/table_scan.h"
#include "pg/table/segment/segment.h"

/*
 * Narrows the group's counts and masks in place, in the memory context that it was loaded in. The tail stays
 * whole.
 */
void range_filter_apply(VisibleGroup *group, const ColumnRange *ranges, int count, ScanCounters *counters);

/* Whether a segment has no row within all the ranges, going by its bounds and Bloom filters. */
bool range_filter_rules_out(const Segment *segment, const ColumnRange *ranges, int count);

#endif
