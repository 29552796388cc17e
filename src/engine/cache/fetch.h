/* Gets chunks and masks from the cache, or else from the backend. */
#ifndef STRATA_ENGINE_CACHE_FETCH_H
#define STRATA_ENGINE_CACHE_FETCH_H

#include "engine/cache/chunks.h"

typedef struct ViewSegment {
    SegmentListing listing;
    u32 part;
    u32 index; /* in the part */
} ViewSegment;

extern _Atomic u64 chunk_hits, chunk_misses;

Id128 chunk_key(const Query *query, i32 source, i32 column, const ViewSegment *segment);

/*
 * Sets `held[i]` to the opened chunk (or, for COLUMN_MASK, the mask if there is one) of each segment. `held`
 * must be the parts of an entry, which then owns them. Those that were not in the cache are private.
 */
void chunks_fetch(Query *query, i32 source, i32 column, const ViewSegment *segments, u64 count,
                  CacheEntry **held);

#endif
