/* Turns text chunks, whose codes mean nothing across segments, into packed chunks of dictionary ids. */
#ifndef STRATA_ENGINE_CACHE_ID_CHUNKS_H
#define STRATA_ENGINE_CACHE_ID_CHUNKS_H

#include "engine/cache/strings.h"

Id128 id_chunk_key(Id128 text_key, const Dictionary *dictionary);

/* Sets `held[i]` to the ids of `texts[i]`. `held` must be the parts of an entry, which then owns them. */
void id_chunks_make(Query *query, Dictionary *dictionary, CacheEntry *const *texts, u64 count,
                    CacheEntry **held);

#endif
