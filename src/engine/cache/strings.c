#include "engine/cache/strings.h"

#include <stdlib.h>

#include "engine/runtime/workers.h"

#define NO_ID (~0U)
#define LOOKUPS_PER_TASK 2048
#define FIRST_CAPACITY 64
#define MAX_STRINGS (1U << 30)
#define LARGEST_COMMON_PAGE (4 << 20)

/* Bytes never move, so that Strings can point at them while the dictionary grows. */
typedef struct Page {
    struct Page *previous;
    Block block;
    u64 used;
} Page;

struct Dictionary {
    CacheEntry entry; /* its block has `capacity` texts, then twice as many buckets */
    pthread_mutex_t lock;
    u64 serial;
    u64 count;
    u64 capacity;
    Page *page;
};

/* The hash's top half saves most comparisons a cache miss. */
typedef struct Bucket {
    u32 id_plus_one;
    u32 tag;
} Bucket;

static _Atomic u64 last_serial;

static void dictionary_destroy(CacheEntry *entry)
{
    Dictionary *dictionary = (Dictionary *)entry;
    for (Page *page = dictionary->page, *previous; page; page = previous) {
        previous = page->previous;
        pool_free(&page->block);
        free(page);
    }
    pthread_mutex_destroy(&dictionary->lock);
}

Dictionary *dictionary_open(Query *query, Id128 key)
{
    Dictionary *dictionary = id_is_none(key) ? NULL : query_find_entry(query, key);
    if (dictionary)
        return dictionary;
    dictionary = query_new_entry(query, key, &host_pool, sizeof *dictionary, 0);
    pthread_mutex_init(&dictionary->lock, NULL);
    dictionary->entry.destroy = dictionary_destroy;
    dictionary->serial = ++last_serial;
    if (!id_is_none(key))
        cache_publish(&dictionary->entry);
    return dictionary;
}

u64 dictionary_serial(const Dictionary *dictionary)
{
    return dictionary->serial;
}

/* The text's bucket, or the empty one that it would take. */
static Bucket *bucket_for(const Dictionary *dictionary, Text text, u64 hash)
{
    Text *texts = dictionary->entry.block.address;
    Bucket *buckets = (Bucket *)(texts + dictionary->capacity);
    for (u64 at = hash;; at++) {
        Bucket *bucket = &buckets[at & (2 * dictionary->capacity - 1)];
        if (!bucket->id_plus_one ||
            (bucket->tag == hash >> 32 && text_equal(texts[bucket->id_plus_one - 1], text)))
            return bucket;
    }
}

static bool grow(Dictionary *dictionary)
{
    u64 capacity = MAX(2 * dictionary->capacity, FIRST_CAPACITY);
    if (capacity > MAX_STRINGS)
        return false;
    Block block = cache_allocate(&host_pool, capacity * (sizeof(Text) + 2 * sizeof(Bucket)));
    Text *texts = block.address;
    if (!texts)
        return false;
    if (dictionary->count)
        memcpy(texts, dictionary->entry.block.address, dictionary->count * sizeof(Text));
    memset(texts + capacity, 0, 2 * capacity * sizeof(Bucket));
    pool_free(&dictionary->entry.block);
    dictionary->entry.block = block;
    dictionary->capacity = capacity;
    for (u64 id = 0; id < dictionary->count; id++) {
        u64 hash = text_hash(texts[id]);
        *bucket_for(dictionary, texts[id], hash) = (Bucket){id + 1, hash >> 32};
    }
    return true;
}

static void *reserve_bytes(Dictionary *dictionary, u64 size)
{
    Page *page = dictionary->page;
    if (!page || page->used + size + TEXT_PADDING > page->block.size) {
        u64 common = page ? MIN(2 * page->block.size, LARGEST_COMMON_PAGE) : 1024;
        page = malloc(sizeof *page);
        Block block = page ? cache_allocate(&host_pool, MAX(common, size + TEXT_PADDING)) : (Block){0};
        if (!block.address) {
            free(page);
            return NULL;
        }
        *page = (Page){dictionary->page, block, 0};
        dictionary->page = page;
    }
    page->used += size;
    return (char *)page->block.address + page->used - size;
}

static bool add_one(Dictionary *dictionary, Text text, u32 *id)
{
    if (dictionary->count == dictionary->capacity && !grow(dictionary))
        return false;
    u64 hash = text_hash(text);
    Bucket *bucket = bucket_for(dictionary, text, hash);
    if (!bucket->id_plus_one) {
        void *bytes = reserve_bytes(dictionary, text_size(text));
        if (!bytes)
            return false;
        memcpy(bytes, text_bytes(text), text_size(text));
        ((Text *)dictionary->entry.block.address)[dictionary->count] = text_make(bytes, text_size(text));
        *bucket = (Bucket){++dictionary->count, hash >> 32};
    }
    *id = bucket->id_plus_one - 1;
    return true;
}

typedef struct Lookups {
    const Dictionary *dictionary;
    const Text *texts;
    u32 *ids;
} Lookups;

static void look_up(void *context, u64 first, u64 end)
{
    const Lookups *lookups = context;
    const Dictionary *dictionary = lookups->dictionary;
    for (u64 i = first; i < end; i++) {
        Text text = lookups->texts[i];
        if (text_bytes(text))
            lookups->ids[i] =
                dictionary->count ? bucket_for(dictionary, text, text_hash(text))->id_plus_one - 1 : NO_ID;
    }
}

/* Most texts are known already, and all threads can look for those. */
void dictionary_add(Query *query, Dictionary *dictionary, const Text *texts, u64 count, u32 *ids)
{
    bool added = true;
    pthread_mutex_lock(&dictionary->lock);
    workers_run_slices(query->threads, count, LOOKUPS_PER_TASK, look_up, &(Lookups){dictionary, texts, ids});
    for (u64 i = 0; added && i < count; i++)
        added = !text_bytes(texts[i]) || ids[i] != NO_ID || add_one(dictionary, texts[i], &ids[i]);
    pthread_mutex_unlock(&dictionary->lock);
    if (!added)
        query_out_of_memory(query, &host_pool);
}

static Strings *strings_allocate(Query *query, Id128 key, u64 serial, u64 count)
{
    static const char nothing[TEXT_PADDING];
    Strings *strings = query_new_entry(query, key, &host_pool, sizeof *strings, 1);
    strings->texts = query_fill_entry(query, &strings->entry, MAX(count, 1) * sizeof(Text));
    strings->texts[0] = text_make(nothing, 0);
    strings->serial = serial;
    strings->count = count;
    return strings;
}

Strings *strings_create(Query *query, u64 count)
{
    return strings_allocate(query, (Id128){0}, ++last_serial, count);
}

Strings *dictionary_strings(Query *query, Dictionary *dictionary)
{
    pthread_mutex_lock(&dictionary->lock);
    u64 count = dictionary->count;
    pthread_mutex_unlock(&dictionary->lock);

    Id128 key = cache_key(CACHE_STRINGS, (Id128){dictionary->serial, 0}, count);
    Strings *strings = query_find_entry(query, key);
    if (strings)
        return strings;
    strings = strings_allocate(query, key, dictionary->serial, count);
    strings->distinct = true;
    cache_hold(&dictionary->entry);
    strings->entry.parts[0] = &dictionary->entry;

    pthread_mutex_lock(&dictionary->lock);
    if (count)
        memcpy(strings->texts, dictionary->entry.block.address, count * sizeof(Text));
    pthread_mutex_unlock(&dictionary->lock);
    if (dictionary->entry.listed)
        cache_publish(&strings->entry);
    return strings;
}

const Text *strings_place(Query *query, const Strings *strings)
{
    if (query->machine->is_host)
        return strings->texts;
    Id128 key = cache_key(CACHE_PLACED_STRINGS, (Id128){strings->serial, 0}, strings->count);
    CacheEntry *placed = query_find_entry(query, key);
    if (placed)
        return placed->block.address;

    u64 count = MAX(strings->count, 1);
    u64 size = count * sizeof(Text) + TEXT_PADDING;
    for (u64 i = 0; i < count; i++)
        size += text_size(strings->texts[i]);
    placed = query_new_entry(query, key, query->machine->pool, sizeof *placed, 0);
    char *memory = query_fill_entry(query, placed, size);
    Text *image = query_new(query, size, 1);
    for (u64 i = 0, offset = count * sizeof(Text); i < count; offset += text_size(image[i++])) {
        image[i] = text_make(memory + offset, text_size(strings->texts[i]));
        memcpy((char *)image + offset, text_bytes(strings->texts[i]), text_size(image[i]));
    }
    query->machine->upload(query, memory, image, size);
    if (strings->entry.listed)
        query_publish_placed(query, placed);
    return (const Text *)memory;
}
