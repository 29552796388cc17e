/* The chunks that scans read: those stored, or else ids, codes or pieces that are made from them. */
#ifndef STRATA_ENGINE_CACHE_READ_CHUNKS_H
#define STRATA_ENGINE_CACHE_READ_CHUNKS_H

#include "engine/cache/column_view.h"

typedef struct ChunkForm {
    Dictionary *dictionary; /* for ids */
    bool is_piece;          /* the one that the ColumnRef names */
    WideShape shape;
    const Symbols *symbols; /* for coded strings */
} ChunkForm;

/* As chunks_fetch does, for `count` segments from `first`. Large text does not stay cached beside its ids or
 * codes. */
void read_chunks_fetch(Query *query, ColumnRef ref, ChunkForm form, u64 first, u64 count, CacheEntry **held);

bool form_is_mostly_cached(const Query *query, ColumnRef ref, ChunkForm form);

#endif
