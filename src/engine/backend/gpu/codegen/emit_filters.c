/* A tile's scan filters, and the columns that they and the row's actions read. */
#include <limits.h>

#include "engine/backend/gpu/codegen/emitter.h"

#define MAX_STRETCH_BITS 12
#define FOLDED_WORDS 8192 /* with the lists of rows, all of a block's 48 kB */
#define FOLDED_BITS (32 * FOLDED_WORDS)
#define MIN_FOLDED_BITS 32768  /* fewer lie in few lines of the cache */
#define ROWS_PER_FOLDED_BIT 16 /* every block reads the whole bitmap */

static bool has_narrow_index(const ScanFilter *filter)
{
    CodeRange range = filter->column->view->range;
    return filter->size <= INT_MAX && (i128)range.max - filter->low <= INT_MAX &&
           (i128)range.min - filter->low >= INT_MIN;
}

static bool is_worth_folding(const ScanFilter *filter, double rows)
{
    const ColumnView *view = filter->column->view;
    double keys = filter->selectivity * ((double)view->range.max - (double)view->range.min + 1);
    bool is_scattered = view->steady && !view->layout.tile_offsets && !view->spread_bytes &&
                        1ULL << MIN(layout_width(view->layout), 63) >= MIN_FOLDED_BITS;
    return filter->kind == SCAN_BITMAP && is_scattered && has_narrow_index(filter) &&
           filter->size >= MIN_FOLDED_BITS && (filter->size <= FOLDED_BITS || keys <= FOLDED_BITS) &&
           rows >= ROWS_PER_FOLDED_BIT * (double)filter->size;
}

void emit_choose_folded_filter(Emitter *emitter)
{
    const Pass *pass = emitter->pass;
    double rows = (double)(pass->tile_count ? MIN(pass->tile_count * TILE_ROWS, pass->rows) : pass->rows);
    for (u32 i = 0; i < pass->filter_count && !emitter->folded && !emitter->source.is_for_odd_tiles; i++) {
        emitter->folded = is_worth_folding(&pass->filters[i], rows) ? &pass->filters[i] : NULL;
        rows *= pass->filters[i].selectivity;
    }
}

void emit_bitmaps(Emitter *emitter)
{
    for (u32 i = 0; i < emitter->pass->filter_count; i++) {
        const ScanFilter *filter = &emitter->pass->filters[i];
        if (filter->kind != SCAN_BITMAP)
            continue;
        if (filter == emitter->folded)
            emit(emitter,
                 "typedef FoldedBitmap<%u, %u> Folded;\n__shared__ Folded::Memory folded_memory;\n"
                 "const Folded bitmap%u(folded_memory, ",
                 FOLDED_WORDS, (u32)(filter->size <= FOLDED_BITS), i);
        else
            emit(emitter, "const KeyBitmap<%s> bitmap%u(", has_narrow_index(filter) ? "u32" : "u64", i);
        emit(emitter, "%w, %w, %w);\n", (i64)filter->bitmap->address, filter->low, (i64)filter->size);
    }
}

/* Columns are numbered in the order of their first use. */
static u32 open_columns(Emitter *emitter, u32 opened, u32 end)
{
    for (; opened < end; opened++)
        emit(emitter, "const Column%u column%u(%w, tile);\n", opened, opened,
             (i64)emitter->pass->columns[opened]->readers);
    return opened;
}

static void emit_skip_if_empty(Emitter *emitter)
{
    emit(emitter, "if (!__any_sync(WHOLE_WARP, mask)) continue;\n");
}

static void emit_null_test(Emitter *emitter, const ScanFilter *filter)
{
    if (filter->column->view->nullable)
        emit(emitter, "mask &= %scolumn%u.null_slots(tile);\n", filter->kind == SCAN_ONLY_NULLS ? "" : "~",
             filter->column->number);
}

static bool has_close_codes(const Emitter *emitter, const ColumnView *view)
{
    return emit_reads_steadily(emitter, view) && view->layout.step == 1 &&
           layout_width(view->layout) <= MAX_STRETCH_BITS;
}

static void emit_other_filter(Emitter *emitter, const ScanFilter *filter)
{
    u32 column = filter->column->number;
    bool is_close = has_close_codes(emitter, filter->column->view);
    emit_null_test(emitter, filter);
    if (filter->kind == SCAN_BITMAP)
        emit(emitter, "mask = filter_by_%s(column%u, mask, bitmap%u);\n", is_close ? "stretch" : "bitmap",
             column, (u32)(filter - emitter->pass->filters));
    else if (filter->kind == SCAN_SUMMARY && !is_close)
        emit(emitter, "mask = filter_by_summary(column%u, mask, KeyBitmap<u64>(%w, %w, %w), %w);\n", column,
             (i64)filter->bitmap->address, filter->low, (i64)filter->size, (i64)filter->shift);
    emit_skip_if_empty(emitter);
}

void emit_scan_filters(Emitter *emitter)
{
    const Pass *pass = emitter->pass;
    const ScanFilter *filters = pass->filters;
    u32 ranges = 0, opened = 0;
    for (; ranges < pass->filter_count && filters[ranges].kind == SCAN_RANGE; ranges++) {
        u32 column = filters[ranges].column->number;
        opened = open_columns(emitter, opened, column + 1);
        emit(emitter, "const RangeFilter<Column%u> range%u(column%u, %w, %w);\n", column, ranges, column,
             filters[ranges].low, filters[ranges].high);
    }
    for (u32 i = 0; i < ranges; i++)
        emit(emitter, "if (range%u.empty) continue;\n", i);
    emit(emitter, "u32 mask = tile.visible(launch), refined = 0;\n");
    for (u32 i = 0; i < ranges; i++) {
        emit_null_test(emitter, &filters[i]);
        emit(emitter, "mask = range%u.approximate(mask);\n", i);
    }
    for (u32 i = 0; i < ranges; i++)
        emit(emitter, "mask = range%u.refine(mask, refined);\n", i);
    emit(emitter, "worker.refined += tile.turn ? 0 : refined;\n");
    if (ranges) /* otherwise few tiles are empty, and the test would hold up the columns' loads */
        emit_skip_if_empty(emitter);
    for (u32 i = ranges; i < pass->filter_count; i++) {
        opened = open_columns(emitter, opened, filters[i].column->number + 1);
        emit_other_filter(emitter, &filters[i]);
    }
    open_columns(emitter, opened, pass->column_count);
}
