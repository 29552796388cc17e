/* Finds the columns that a plan reads, so that a scan need not decode the others. */
#ifndef STRATA_PG_TABLE_SCAN_SCAN_COLUMNS_H
#define STRATA_PG_TABLE_SCAN_SCAN_COLUMNS_H

#include "executor/execdesc.h"

/* The attribute numbers in a scan's expressions. A whole row stands for all. */
Bitmapset *scan_columns_in(List *expressions, const Scan *plan, int column_count);

/* Tells a started statement's index scans their columns. Without it, they decode all up to the last one
 * needed. */
void scan_columns_watch(QueryDesc *query);

#endif
