#include "engine/backend/gpu/constants.h"

#include "engine/backend/gpu/copies.h"
#include "engine/runtime/memory.h"

const void *gpu_place_bytes(Query *query, const void *bytes, u64 size)
{
    void *memory = query_allocate(query, size, WHOLE_QUERY);
    gpu_upload(query, memory, bytes, size);
    return memory;
}

const Text *gpu_place_strings(Query *query, const Strings *strings)
{
    Id128 key = cache_key(CACHE_PLACED_STRINGS, (Id128){strings->serial, query->device->id}, strings->count);
    CacheEntry *placed = query_find_entry(query, key);
    if (placed)
        return placed->block.address;

    u64 count = MAX(strings->count, 1);
    u64 size = count * sizeof(Text) + TEXT_PADDING;
    for (u64 i = 0; i < count; i++)
        size += text_size(strings->texts[i]);
    placed = query_new_entry(query, key, query->device->pool, sizeof *placed, 0);
    char *memory = query_fill_entry(query, placed, size);
    Text *image = query_new(query, size, 1);
    for (u64 i = 0, offset = count * sizeof(Text); i < count; offset += text_size(image[i++])) {
        image[i] = text_make(memory + offset, text_size(strings->texts[i]));
        memcpy((char *)image + offset, text_bytes(strings->texts[i]), text_size(image[i]));
    }
    gpu_upload(query, memory, image, size);
    placed->kind = CACHE_PLACED_STRINGS;
    placed->column = strings->entry.column;
    if (strings->entry.listed)
        query_publish_placed(query, placed);
    return (const Text *)memory;
}

CacheEntry *gpu_place_entry(Query *query, CacheEntry *entry)
{
    Id128 key = cache_key(CACHE_PLACED_CHUNK, entry->key, query->device->id);
    bool shared = !id_is_none(entry->key);
    CacheEntry *copy = shared ? cache_find(key) : NULL;
    if (copy)
        return copy;
    copy = query_new_entry(query, key, query->device->pool, sizeof *copy, 0);
    void *memory = query_fill_entry(query, copy, entry->block.size);
    gpu_upload(query, memory, entry->block.address, entry->block.size);
    if (shared)
        query_publish_placed(query, copy);
    cache_hold(copy);
    return copy;
}
