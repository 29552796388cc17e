/* Finds the form that a column's chunks share, for kernels to be specialised on. */
#ifndef STRATA_ENGINE_CACHE_COLUMN_LAYOUT_H
#define STRATA_ENGINE_CACHE_COLUMN_LAYOUT_H

#include "engine/cache/column_view.h"

/* What is remembered of a chunk that may not stay in memory. */
typedef struct ChunkFacts {
    ChunkSummary summary;
    PackedLayout layout;
    bool packed;
    bool display_varies;
    u8 plain_bits;
    u64 size;
    u64 top_size;
} ChunkFacts;

ChunkFacts chunk_facts(const Chunk *chunk);

static inline bool chunk_is_all_null(const ChunkFacts *facts)
{
    return facts->summary.nulls == facts->summary.rows;
}

/* Given the facts of each segment, and a view whose scale and sizes are set. `budget` is the least of the
 * pools'. The view keeps `odd_segments`, which has room for all. */
void column_choose_layout(ColumnView *column, const ChunkFacts *facts, u64 rows, u64 budget,
                          u32 *odd_segments);

bool column_is_odd_in(const ColumnView *column, u32 segment);

#endif
