/*
 * A table version's segments, laid out so that one launch covers them all. Views are cached, so a query on
 * an unchanged table does no work for each segment.
 */
#ifndef STRATA_ENGINE_CACHE_TABLE_VIEW_H
#define STRATA_ENGINE_CACHE_TABLE_VIEW_H

#include "common/rules/runtime.h"
#include "engine/cache/fetch.h"

typedef struct TableView {
    CacheEntry entry; /* its parts are the segments' masks */
    const ViewSegment *segments;
    u64 segment_count;
    u64 tile_count;
    u64 rows; /* visible or not */
} TableView;

typedef struct PlacedTable {
    CacheEntry entry;
    const TileRef *tiles;
    const u32 *const *masks; /* by segment; NULL where every row is visible */
} PlacedTable;

const TableView *table_view_open(Query *query, i32 source);
const PlacedTable *table_view_place(Query *query, const TableView *table);

#endif
