/* Chunks and masks as cache entries. */
#ifndef STRATA_ENGINE_CACHE_CHUNKS_H
#define STRATA_ENGINE_CACHE_CHUNKS_H

#include "common/format/chunk.h"
#include "engine/runtime/query.h"

/* Held and private, or NULL when out of memory. Any thread may call it. */
CacheEntry *entry_with_bytes(Id128 key, const void *bytes, u64 size);

/* Likewise, with an opened chunk of the values. */
CacheEntry *entry_of_codes(Id128 key, const ColumnValues *values, const EncodeOptions *options);

/* Lists the entries, NULLs apart, as being of `column`. */
void chunks_publish(CacheEntry *const *entries, u64 count, u64 column, CacheKind kind);

static inline const Chunk *entry_chunk(const CacheEntry *entry)
{
    return entry->block.address;
}

/*
 * Encodes a chunk's rows anew, with each code replaced through `map` if there is one. Returns a held, private
 * entry with an opened chunk of codes, or NULL when out of memory. Any thread may call it.
 */
CacheEntry *chunk_recode(Id128 key, const Chunk *chunk, const u32 *map, const EncodeOptions *options);

#endif
