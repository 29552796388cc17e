#include "engine/cache/chunks.h"

#include <stdlib.h>

CacheEntry *entry_with_bytes(Id128 key, const void *bytes, u64 size)
{
    CacheEntry *entry = cache_create(key, &host_pool, size);
    if (entry)
        memcpy(entry->block.address, bytes, size);
    return entry;
}

void chunks_publish(CacheEntry *const *entries, u64 count, u64 column, CacheKind kind)
{
    for (u64 i = 0; i < count; i++) {
        if (!entries[i] || entries[i]->column) /* others may be reading one that has been published */
            continue;
        entries[i]->kind = kind;
        entries[i]->column = column | !column;
        cache_publish(entries[i]);
    }
}

CacheEntry *entry_of_codes(Id128 key, const ColumnValues *values, const EncodeOptions *options)
{
    Chunk *stored = chunk_encode(values, options);
    const char *problem = NULL;
    Chunk *opened = stored ? chunk_open(stored, &problem) : NULL;
    CacheEntry *entry = opened ? entry_with_bytes(key, opened, chunk_size(opened)) : NULL;
    if (opened != stored)
        free(opened);
    free(stored);
    return entry;
}

CacheEntry *chunk_recode(Id128 key, const Chunk *chunk, const u32 *map, const EncodeOptions *options)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    ChunkReader reader = chunk_reader(chunk, chunk);
    u64 room = tiles_for(summary->rows) * TILE_ROWS;
    i64 *codes = malloc(room * (sizeof(i64) + sizeof(bool) + sizeof(u8)));
    if (!codes)
        return NULL;
    bool *nulls = (bool *)(codes + room);
    u8 *display_scales = (u8 *)(nulls + room);

    for (u64 tile = 0; !reader.entry_per_row && tile < tiles_for(summary->rows); tile++)
        codes_decode_tile(&reader.codes, tile, codes + tile * TILE_ROWS);
    for (u32 row = 0; reader.nulls && row < summary->rows; row++)
        nulls[row] = chunk_is_null(&reader, row);
    for (u32 row = 0; reader.display_scales && row < summary->rows; row++)
        display_scales[row] = chunk_display_scale(&reader, row);
    for (u32 row = 0; map && row < summary->rows; row++)
        codes[row] = reader.nulls && nulls[row] ? 0 : map[reader.entry_per_row ? row : codes[row]];
    ColumnValues values = {.kind = CHUNK_CODES,
                           .rows = summary->rows,
                           .nulls = reader.nulls ? nulls : NULL,
                           .codes = codes,
                           .scale = summary->scale,
                           .display_scales = reader.display_scales ? display_scales : NULL};
    CacheEntry *entry = entry_of_codes(key, &values, options);
    free(codes);
    return entry;
}
