/* Walks the table from its metapage. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/annex.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/segment.h"
#include "pg/table/vacuum/page_map.h"

static bool is_marked(const PageMap *map, BlockNumber block)
{
    return map->words[block / 64] >> block % 64 & 1;
}

/* Marks NO_PAGE too, which is the metapage. */
static void mark_page(PageMap *map, BlockNumber block)
{
    if (block >= map->pages || is_marked(map, block))
        return;
    map->words[block / 64] |= UINT64CONST(1) << block % 64;
    map->marked++;
}

void page_map_mark(PageMap *map, PageRun run)
{
    for (uint32 i = 0; i < run.count; i++)
        mark_page(map, run.start + i);
}

static void mark_blob(PageMap *map, Blob blob)
{
    for (int i = 0; i < BLOB_MAX_RUNS; i++)
        page_map_mark(map, blob.header.runs[i]);
}

static void mark_segment(PageMap *map, Relation relation, const SegmentEntry *entry)
{
    Segment segment = segment_open(relation, entry);
    mark_blob(map, segment.blob);
    if (entry->live_mask != NO_PAGE)
        mark_blob(map, segment_mask_blob(relation, entry));

    ChunkEntry chunk;
    for (int i = 0; segment.header.flags & SEGMENT_HAS_LINKS && segment_chunk_entry(&segment, i, &chunk);
         i++) {
        LinkedValues linked = annex_linked_values(&segment, &chunk);
        for (uint32 j = 0; j < linked.count; j++)
            mark_blob(map, large_value_blob(relation, linked.values[j].link));
    }
}

static void mark_tail_row(PageMap *map, const VisibleGroup *group, const GroupRow *row)
{
    if (row->tail_item == LARGE_ROW_ITEM)
        mark_blob(map, tail_large_row(group->relation, row->place));
    else
        mark_page(map, row->place);

    int count;
    HeapTupleData tuple =
        tail_read(group->relation, row_number(group->number, row->offset), group_row_item(row));
    const ValueLink *links = tail_links(&tuple, &count);
    for (int i = 0; i < count; i++)
        mark_blob(map, large_value_blob(group->relation, links[i]));
    pfree(tuple.t_data);
}

static void mark_group(PageMap *map, const VisibleGroup *group)
{
    const GroupPage *page = &group->page;
    mark_page(map, directory_find(group->relation, group->number));
    mark_page(map, page->header.tail_page);
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        mark_page(map, page->state_pages[block]);
    for (uint32 i = 0; i < page->header.segment_count; i++)
        mark_segment(map, group->relation, &page->segments[i]);
    for (const GroupRow *row = group->tail; row < group->tail + group->tail_count; row++)
        mark_tail_row(map, group, row);
}

PageMap page_map_build(Relation relation, BlockNumber pages)
{
    Assert(upkeep_is_locked(relation) && pages >= FIXED_PAGES);
    PageMap map = {.pages = pages, .words = palloc0((pages / 64 + 1) * sizeof(uint64))};
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    uint32 groups = header_read(relation).groups;
    page_map_mark(&map, (PageRun){0, FIXED_PAGES});
    for (uint32 number = 0; number < groups; number++) {
        CHECK_FOR_INTERRUPTS();
        if (number % DIRECTORY_PAGE_GROUPS == 0)
            mark_page(&map, directory_page(relation, number / DIRECTORY_PAGE_GROUPS));
        const VisibleGroup *group = visible_group_load(relation, number, SnapshotAny, false);
        if (group)
            mark_group(&map, group);
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return map;
}

PageRun *page_map_gaps(const PageMap *map, int *count)
{
    Size capacity = 64;
    PageRun *gaps = palloc(capacity * sizeof *gaps);
    *count = 0;
    for (BlockNumber block = FIXED_PAGES; block < map->pages; block++) {
        if (is_marked(map, block))
            continue;
        if (!is_marked(map, block - 1)) {
            gaps[*count - 1].count++;
            continue;
        }
        if ((Size)*count == capacity)
            gaps = repalloc(gaps, (capacity *= 2) * sizeof *gaps);
        gaps[(*count)++] = (PageRun){block, 1};
    }
    return gaps;
}
