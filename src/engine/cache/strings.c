#include "engine/cache/strings.h"

#include <stdlib.h>

#include "engine/cache/chunks.h"
#include "engine/runtime/workers.h"

#define NO_ID (~0U)
#define LOOKUPS_PER_TASK 2048
#define PREFETCH_DISTANCE 16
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
    CacheEntry entry;  /* its block has the buckets */
    CacheEntry *texts; /* by id; the lists that are made of the dictionary share them */
    _Atomic u64 bytes;
    pthread_mutex_t lock;
    u64 serial;
    u64 count;
    u64 text_room;
    u64 bucket_count;
    Page *page;
};

/* The hash's top half places it, and saves most comparisons a cache miss. */
typedef struct Bucket {
    u32 id_plus_one;
    u32 tag;
} Bucket;

static _Atomic u64 last_serial;

static void dictionary_destroy(CacheEntry *entry)
{
    Dictionary *dictionary = (Dictionary *)entry;
    cache_release(dictionary->texts);
    for (Page *page = dictionary->page, *previous; page; page = previous) {
        previous = page->previous;
        pool_free(&page->block);
        free(page);
    }
    pthread_mutex_destroy(&dictionary->lock);
}

static Dictionary *dictionary_under(Query *query, Id128 key)
{
    Dictionary *dictionary = query_new_entry(query, key, &host_pool, sizeof *dictionary, 0);
    pthread_mutex_init(&dictionary->lock, NULL);
    dictionary->entry.destroy = dictionary_destroy;
    dictionary->serial = ++last_serial;
    return dictionary;
}

Dictionary *dictionary_create(Query *query)
{
    return dictionary_under(query, (Id128){0});
}

Dictionary *dictionary_open(Query *query, Id128 key, u64 column)
{
    Dictionary *dictionary = query_find_entry(query, key);
    if (dictionary)
        return dictionary;
    dictionary = dictionary_under(query, key);
    chunks_publish(&(CacheEntry *){&dictionary->entry}, 1, column, CACHE_DICTIONARY);
    return dictionary;
}

u64 dictionary_bytes(const Dictionary *dictionary)
{
    return dictionary->bytes;
}

static Text *texts_of(const Dictionary *dictionary)
{
    return dictionary->texts->block.address;
}

u64 dictionary_serial(const Dictionary *dictionary)
{
    return dictionary->serial;
}

static Bucket *bucket_at(const Dictionary *dictionary, u64 place)
{
    return (Bucket *)dictionary->entry.block.address + (place & (dictionary->bucket_count - 1));
}

static u32 tag_of(Text text)
{
    return (u32)(text_hash(text) >> 32);
}

/* The text's bucket, or the empty one that it would take. */
static Bucket *bucket_for(const Dictionary *dictionary, Text text, u32 tag)
{
    const Text *texts = texts_of(dictionary);
    for (u64 at = tag;; at++) {
        Bucket *bucket = bucket_at(dictionary, at);
        if (!bucket->id_plus_one || (bucket->tag == tag && text_equal(texts[bucket->id_plus_one - 1], text)))
            return bucket;
    }
}

static bool grow_texts(Dictionary *dictionary)
{
    u64 room = MAX(dictionary->count + dictionary->count / 4, FIRST_CAPACITY);
    CacheEntry *texts = cache_create((Id128){0}, &host_pool, room * sizeof(Text));
    if (!texts)
        return false;
    if (dictionary->count)
        memcpy(texts->block.address, texts_of(dictionary), dictionary->count * sizeof(Text));
    dictionary->bytes += (room - dictionary->count) * sizeof(Text);
    cache_release(dictionary->texts);
    dictionary->texts = texts;
    dictionary->text_room = room;
    return true;
}

static bool grow_buckets(Dictionary *dictionary)
{
    u64 count = MAX(2 * dictionary->bucket_count, 2 * FIRST_CAPACITY);
    Block block =
        dictionary->count < MAX_STRINGS ? cache_allocate(&host_pool, count * sizeof(Bucket)) : (Block){0};
    if (!block.address)
        return false;
    memset(block.address, 0, count * sizeof(Bucket));
    Block old = dictionary->entry.block;
    const Bucket *old_buckets = old.address;
    u64 old_count = dictionary->bucket_count;
    dictionary->entry.block = block;
    dictionary->bucket_count = count;
    dictionary->bytes += block.size - old.size;
    for (u64 i = 0; i < old_count; i++) {
        u64 at = old_buckets[i].tag;
        while (old_buckets[i].id_plus_one && bucket_at(dictionary, at)->id_plus_one)
            at++;
        if (old_buckets[i].id_plus_one)
            *bucket_at(dictionary, at) = old_buckets[i];
    }
    pool_free(&old);
    return true;
}

static void *reserve_bytes(Dictionary *dictionary, u64 size)
{
    Page *page = dictionary->page;
    if (!page || page->used + size + TEXT_PADDING > page->block.size) {
        u64 common = page ? MIN(MAX(dictionary->bytes / 8, 1024), LARGEST_COMMON_PAGE) : 1024;
        page = malloc(sizeof *page);
        Block block = page ? cache_allocate(&host_pool, MAX(common, size + TEXT_PADDING)) : (Block){0};
        if (!block.address) {
            free(page);
            return NULL;
        }
        *page = (Page){dictionary->page, block, 0};
        dictionary->page = page;
        dictionary->bytes += block.size;
    }
    page->used += size;
    return (char *)page->block.address + page->used - size;
}

static bool add_one(Dictionary *dictionary, Text text, u32 tag, u32 *id)
{
    if ((dictionary->count == dictionary->text_room && !grow_texts(dictionary)) ||
        (dictionary->count >= dictionary->bucket_count / 4 * 3 && !grow_buckets(dictionary)))
        return false;
    Bucket *bucket = bucket_for(dictionary, text, tag);
    if (!bucket->id_plus_one) {
        void *bytes = reserve_bytes(dictionary, text_size(text));
        if (!bytes)
            return false;
        memcpy(bytes, text_bytes(text), text_size(text));
        texts_of(dictionary)[dictionary->count] = text_make(bytes, text_size(text));
        *bucket = (Bucket){++dictionary->count, tag};
    }
    *id = bucket->id_plus_one - 1;
    return true;
}

typedef struct IdLookups {
    const Dictionary *dictionary;
    const Text *texts;
    u32 *ids;
    u32 *tags;
} IdLookups;

static void look_up(void *context, u64 first, u64 end)
{
    const IdLookups *lookups = context;
    const Dictionary *dictionary = lookups->dictionary;
    for (u64 i = first; i < end; i++) {
        Text text = lookups->texts[i];
        if (!text_bytes(text))
            continue;
        u32 tag = lookups->tags[i] = tag_of(text);
        lookups->ids[i] = dictionary->count ? bucket_for(dictionary, text, tag)->id_plus_one - 1 : NO_ID;
    }
}

/* Most texts are known already, and all threads can look for those. */
void dictionary_add(Query *query, Dictionary *dictionary, const Text *texts, u64 count, u32 *ids)
{
    bool added = true;
    QueryMark mark = query_mark(query);
    u32 *tags = NEW(query, u32, count + PREFETCH_DISTANCE);
    pthread_mutex_lock(&dictionary->lock);
    workers_run_slices(query->budget.threads, count, LOOKUPS_PER_TASK, look_up,
                       &(IdLookups){dictionary, texts, ids, tags});
    for (u64 i = 0; added && i < count; i++) {
        if (!text_bytes(texts[i]) || ids[i] != NO_ID)
            continue;
        added = add_one(dictionary, texts[i], tags[i], &ids[i]);
        __builtin_prefetch(added ? bucket_at(dictionary, tags[i + PREFETCH_DISTANCE]) : NULL);
    }
    pthread_mutex_unlock(&dictionary->lock);
    query_rewind(query, mark);
    if (!added)
        query_out_of_memory(query, &host_pool);
}

static void give_own_texts(Query *query, Strings *strings)
{
    static const char nothing[TEXT_PADDING];
    strings->texts = query_fill_entry(query, &strings->entry, MAX(strings->count, 1) * sizeof(Text));
    strings->texts[0] = text_make(nothing, 0);
}

Strings *strings_create(Query *query, u64 count)
{
    Strings *strings = query_new_entry(query, (Id128){0}, &host_pool, sizeof *strings, 1);
    strings->serial = ++last_serial;
    strings->count = count;
    give_own_texts(query, strings);
    return strings;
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
    strings = query_new_entry(query, key, &host_pool, sizeof *strings, 2);
    strings->serial = dictionary->serial;
    strings->count = count;
    strings->distinct = true;
    cache_hold(strings->entry.parts[0] = &dictionary->entry);
    if (count) {
        pthread_mutex_lock(&dictionary->lock);
        cache_hold(strings->entry.parts[1] = dictionary->texts);
        strings->texts = texts_of(dictionary);
        pthread_mutex_unlock(&dictionary->lock);
    } else {
        give_own_texts(query, strings);
    }
    if (dictionary->entry.listed)
        chunks_publish(&(CacheEntry *){&strings->entry}, 1, dictionary->entry.column, CACHE_STRINGS);
    return strings;
}

i64 strings_find(const Strings *strings, Text text)
{
    Dictionary *dictionary = strings_dictionary(strings);
    pthread_mutex_lock(&dictionary->lock);
    i64 id = dictionary->count ? (i64)bucket_for(dictionary, text, tag_of(text))->id_plus_one - 1 : -1;
    pthread_mutex_unlock(&dictionary->lock);
    return id < (i64)strings->count ? id : -1;
}
