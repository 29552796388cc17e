/*
 * Before PostgreSQL 18, a bitmap scan's executor node prefetches TID blocks as if they were pages, and fails
 * on those that lie far past the file's end. Only the node itself can be told not to.
 */
#ifndef STRATA_PG_TABLE_SCAN_PREFETCH_GUARD_H
#define STRATA_PG_TABLE_SCAN_PREFETCH_GUARD_H

#include "executor/execdesc.h"

/* Tells the nodes of a statement that has just started, and remembers it for as long as its plan's state
 * lasts. */
void prefetch_guard_watch(QueryDesc *query);

/* Finds the node that runs this scan, and turns its prefetching off. */
void prefetch_guard_apply(TableScanDesc scan);

#endif
