/* Bitmap scans: the rows of each block that the bitmap names are looked up one by one. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/table/scan/bitmap_scan.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/scan/prefetch_guard.h"
#include "pg/table/scan/scan.h"

/* A negative count means that the bitmap has kept only the block's number. */
static void start_block(GroupScan *scan, BlockNumber block, const OffsetNumber *offsets, int count)
{
    scan->block = block;
    scan->block_index = 0;
    scan->block_rows = count < 0 ? BLOCK_ROWS : Min(count, BLOCK_ROWS);
    for (int i = 0; i < scan->block_rows; i++)
        scan->block_offsets[i] = count < 0 ? i + 1 : offsets[i];
}

static bool next_in_block(GroupScan *scan, TupleTableSlot *slot)
{
    while (scan->block_index < scan->block_rows) {
        ItemPointerData tid;
        ItemPointerSet(&tid, scan->block, scan->block_offsets[scan->block_index++]);
        if (sealed_rows_fetch(&scan->sealed, scan->base.rs_rd, &tid, scan->base.rs_snapshot, slot) ||
            fetch_row(scan->base.rs_rd, &tid, scan->base.rs_snapshot, slot, NULL)) {
            pgstat_count_heap_fetch(scan->base.rs_rd);
            return true;
        }
    }
    return false;
}

#ifdef BITMAP_SCANS_ITERATE
static bool next_bitmap_row(TableScanDesc base, TupleTableSlot *slot, bool *recheck, uint64 *lossy_blocks,
                            uint64 *exact_blocks)
{
    GroupScan *scan = (GroupScan *)base;
    while (!next_in_block(scan, slot)) {
        TBMIterateResult block;
        OffsetNumber offsets[TBM_MAX_TUPLES_PER_PAGE];
        CHECK_FOR_INTERRUPTS();
        if (!tbm_iterate(&base->st.rs_tbmiterator, &block))
            return false;
        start_block(scan, block.blockno, offsets,
                    block.lossy ? -1 : tbm_extract_page_tuple(&block, offsets, lengthof(offsets)));
        *recheck = block.recheck;
        *(block.lossy ? lossy_blocks : exact_blocks) += 1;
    }
    return true;
}
#else
static bool next_bitmap_block(TableScanDesc scan, TBMIterateResult *block)
{
    if (!((GroupScan *)scan)->prefetch_stopped)
        prefetch_guard_apply(scan);
    ((GroupScan *)scan)->prefetch_stopped = true;
    start_block((GroupScan *)scan, block->blockno, block->offsets, block->ntuples);
    return true;
}

static bool next_bitmap_row(TableScanDesc scan, TBMIterateResult *block, TupleTableSlot *slot)
{
    return next_in_block((GroupScan *)scan, slot);
}
#endif

void bitmap_scan_add_callbacks(TableAmRoutine *routine)
{
#ifndef BITMAP_SCANS_ITERATE
    routine->scan_bitmap_next_block = next_bitmap_block;
#endif
    routine->scan_bitmap_next_tuple = next_bitmap_row;
}
