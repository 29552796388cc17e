/* What holds for one column across all segments of a table view. It outlasts the chunks themselves. */
#ifndef STRATA_ENGINE_CACHE_COLUMN_VIEW_H
#define STRATA_ENGINE_CACHE_COLUMN_VIEW_H

#include "engine/cache/strings.h"
#include "engine/cache/symbols.h"
#include "engine/cache/table_view.h"
#include "engine/cache/wide_chunks.h"

typedef struct CodeRange {
    i64 min;
    i64 max; /* below min if every row is NULL */
} CodeRange;

/*
 * Text that repeats is read as packed ids in `strings`, made once from each chunk's own codes. Other text is
 * read as bytes, which are codes of `symbols` if that pays. Decimals are read at one scale, whatever each
 * chunk's own.
 */
typedef struct ColumnView {
    CacheEntry entry; /* its one part is `strings` or `symbols` */
    u64 segment_count;
    const CodeRange *ranges; /* by segment */
    CodeRange range;
    const Strings *strings;
    const Symbols *symbols;
    u64 bytes;          /* of the chunks that scans read */
    u64 host_bytes;     /* of those chunks, as the host holds them */
    u64 placed_bytes;   /* of those chunks on a device, roughly */
    u64 top_bytes;      /* of all in those that comes before the residual */
    u64 residual_bytes; /* of packed chunks' residual planes */
    u64 spread_bytes;   /* of the planes in `layout`, if most chunks are stored otherwise */
    bool nullable;
    bool reads_bytes;
    bool is_wide; /* this is the view of one piece; see wide_chunks.h */
    WideShape shape;
    bool display_varies;
    u8 scale;
    u8 approximation_shift; /* the codes that share an approximation span at most 2^this */
    /* On a device, every chunk but the odd ones has `layout`: those that were stored otherwise are packed
     * again. */
    bool steady;
    const u32 *odd_segments; /* in rising order; their chunks do not fit it */
    u32 odd_count;
    PackedLayout layout;
    u8 plain_bits;          /* if every chunk is ENCODING_PLAIN at one width; otherwise 0 */
    _Atomic double uses[3]; /* when the last few queries on a device began, the latest first */
} ColumnView;

/* A column as one query names it. */
typedef struct ColumnRef {
    const TableView *table;
    i32 source;
    i32 index;
    WidePiece piece; /* if it is wide */
} ColumnRef;

const ColumnView *column_view_open(Query *query, ColumnRef ref);

static inline u32 layout_width(PackedLayout layout)
{
    return layout.approximation_bits + layout.residual_bits;
}

static inline bool layouts_equal(PackedLayout a, PackedLayout b)
{
    return a.approximation_bits == b.approximation_bits && a.residual_bits == b.residual_bits &&
           a.tile_offsets == b.tile_offsets && a.step == b.step;
}

#endif
