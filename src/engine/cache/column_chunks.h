/* A column's chunks in host memory: all of them if the query can afford that, or else a few at a time. */
#ifndef STRATA_ENGINE_CACHE_COLUMN_CHUNKS_H
#define STRATA_ENGINE_CACHE_COLUMN_CHUNKS_H

#include "engine/cache/column_view.h"

/* Its parts are the chunks as the device reads them, then what they were made from, then the view. */
typedef struct ColumnChunks {
    CacheEntry entry;
    const ChunkReader *readers; /* with host addresses */
    _Atomic bool pinned;
} ColumnChunks;

/* May the query keep `bytes` more of columns in the cache? */
bool columns_fit(const Query *query, u64 bytes);

/* Holds them until the query ends. Returns NULL if they do not fit and are not `required`. */
const ColumnChunks *column_hold(Query *query, ColumnRef ref, const ColumnView *view, bool required);

/* Private ones for `count` segments from `first`, which push nothing into the cache. query_drop
 * frees them. */
const ColumnChunks *column_borrow(Query *query, ColumnRef ref, const ColumnView *view, u64 first, u64 count);

/* A chunk is placed in two parts: its top, which ends with the approximation, and the rest. */
u64 chunk_top_size(const Chunk *chunk);
ChunkReader column_reader(const ColumnView *view, const Chunk *chunk, const char *top, const char *rest);

static inline u64 column_label(const Query *query, ColumnRef ref)
{
    return query->request->tables[ref.source].dictionary_keys[ref.index];
}

#endif
