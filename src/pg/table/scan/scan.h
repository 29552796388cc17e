/* The state that all kinds of table scan share. */
#ifndef STRATA_PG_TABLE_SCAN_SCAN_H
#define STRATA_PG_TABLE_SCAN_SCAN_H

#include "pg/table/row/visible_group.h"
#include "pg/table/scan/sealed_rows.h"
#include "pg/table/scan/table_scan.h"

/* Rows are listed for this many numbers at a time, so that a scan that stops early has done little. */
#define WINDOW_ROWS TILE_ROWS

typedef struct AnalyzeSample AnalyzeSample;

typedef struct GroupScan {
    TableScanDescData base;
    MemoryContext memory;
    MemoryContext group_memory;
    uint32 groups;
    RowNumber first_row; /* of a TID range */
    RowNumber end_row;

    bool *wanted;       /* by column; NULL wants all */
    bool *wanted_later; /* after table_scan_complete_row(), or NULL for the same */
    ColumnRange *ranges;
    int range_count;
    bool ranges_wait; /* the scan before this one was left within its first rows, and this one may be too */
    ScanCounters counters;

    bool loaded;
    uint32 number;
    VisibleGroup *group; /* NULL if the loaded group does not exist */

    /* Before the first row and after the last, there is no window and the scan may start from either end. */
    bool in_window;
    uint32 window; /* its first offset */
    uint32 row_count;
    int64 index;
    GroupRow *rows; /* room for WINDOW_ROWS, once any have been listed */

    BlockNumber block; /* of a sample or bitmap scan */
    BlockNumber sampled_blocks;
    int block_rows;
    int block_index;
    OffsetNumber block_offsets[BLOCK_ROWS];
    SealedRows sealed;
    bool prefetch_stopped;
    AnalyzeSample *sample;
} GroupScan;

/* Sets scan->group, unless that is the loaded one. It frees the group before, with all in group_memory. */
void scan_load_group(GroupScan *scan, uint32 number, Snapshot snapshot);

/* Lists the loaded group's rows from offset `first` to `end`, at most WINDOW_ROWS apart, in scan->rows. */
void scan_list_rows(GroupScan *scan, uint32 first, uint32 end);

/* The state of the row that was returned last. False if VACUUM has marked it dead since. */
bool scan_row_state(TableScanDesc scan, RowState *state);

void scan_add_callbacks(TableAmRoutine *routine);

#endif
