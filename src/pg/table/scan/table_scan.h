/*
 * Narrows a scan of a strata table. Begin, rescan and end it with PostgreSQL's own table_beginscan(),
 * table_beginscan_parallel() and their kin, and read it into a slot made with table_slot_callbacks().
 */
#ifndef STRATA_PG_TABLE_SCAN_TABLE_SCAN_H
#define STRATA_PG_TABLE_SCAN_TABLE_SCAN_H

#include "access/relscan.h"
#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

#include "common/plane/portable.h"
#include "pg/table/page/layout.h"

/*
 * Wanted rows have a code from `min` to `max` inclusive in this column, and so are not NULL there. Codes are
 * those of column_type.h. COLUMN_BYTES has strings for bounds instead, in byte order. Float bounds must take
 * in both zeros or neither, and all NaNs or none. I64_MIN and I64_MAX leave a side open.
 */
typedef struct ColumnRange {
    AttrNumber attnum;
    int scale; /* COLUMN_NUMERIC: a bound's value is code / 10^scale; otherwise 0 */
    i64 min;
    i64 max;
    bool has_text_min;
    bool has_text_max;
    TextBound text_min;
    TextBound text_max;
    uint64 text_hash; /* of the whole string, if it is the only one wanted; otherwise 0 */
} ColumnRange;

static inline bool column_range_is_text(const ColumnRange *range)
{
    return range->has_text_min || range->has_text_max;
}

/* Sets the bounds of a range of COLUMN_BYTES, on one side or on both. */
void column_range_set_text(ColumnRange *range, const char *bytes, Size size, bool as_min, bool as_max);

/* Totals of this backend since the scan began, rescans included. */
typedef struct ScanCounters {
    uint64 segments_read;
    uint64 segments_skipped;
    uint64 rows_skipped; /* visible rows of the segments read that a range ruled out */
} ScanCounters;

/*
 * Decodes only the attribute numbers in `attnums`, and those in `later` too once a row has been completed;
 * the others read as NULL. NULL is the empty set. Call it before the first row.
 */
void table_scan_set_columns(TableScanDesc base, const Bitmapset *attnums, const Bitmapset *later);

/* For the row that was returned last, typically once it has passed a filter. */
void table_scan_complete_row(TableScanDesc base, TupleTableSlot *slot);

/*
 * Lets the scan leave out segments and rows that lie outside any of the ranges, which are copied. It may
 * still return such rows. New ranges apply from the next group on, so in mid-scan they may only narrow the
 * old ones. A rescan keeps them until they are set again.
 */
void table_scan_set_ranges(TableScanDesc base, const ColumnRange *ranges, int count);

ScanCounters table_scan_counters(TableScanDesc scan);

#endif
