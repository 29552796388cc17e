/* Which pages of the file are in use. */
#ifndef STRATA_PG_TABLE_VACUUM_PAGE_MAP_H
#define STRATA_PG_TABLE_VACUUM_PAGE_MAP_H

#include "pg/table/page/page.h"

typedef struct PageMap {
    BlockNumber pages;
    BlockNumber marked;
    uint64 *words;
} PageMap;

/* Marks every page below `pages` that the metapage leads to. The caller keeps VACUUM out. */
PageMap page_map_build(Relation relation, BlockNumber pages);

void page_map_mark(PageMap *map, PageRun run);

/* The runs of unmarked pages, in order and palloc'd. */
PageRun *page_map_gaps(const PageMap *map, int *count);

#endif
