#include "engine/cache/strings.h"

#include <stdlib.h>

#include "engine/cache/chunks.h"
#include "engine/runtime/workers.h"

#define NO_ID (~0U)
#define LOOKUPS_PER_TASK 2048
#define PREFETCH_DISTANCE 16
#define PREFETCHED_BYTES 192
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

typedef struct Additions {
    Dictionary *dictionary;
    const Text *texts;
    u32 *ids;
    u32 *tags;
    u64 first_new_id;
    void **homes; /* by new id: where its bytes are to go. Until then, its Text points at the caller's */
} Additions;

static bool add_one(const Additions *additions, u64 i)
{
    Dictionary *dictionary = additions->dictionary;
    Text text = additions->texts[i];
    if ((dictionary->count == dictionary->text_room && !grow_texts(dictionary)) ||
        (dictionary->count >= dictionary->bucket_count / 4 * 3 && !grow_buckets(dictionary)))
        return false;
    Bucket *bucket = bucket_for(dictionary, text, additions->tags[i]);
    if (!bucket->id_plus_one) {
        void *home = reserve_bytes(dictionary, text_size(text));
        if (!home)
            return false;
        additions->homes[dictionary->count - additions->first_new_id] = home;
        texts_of(dictionary)[dictionary->count] = text;
        *bucket = (Bucket){++dictionary->count, additions->tags[i]};
    }
    additions->ids[i] = bucket->id_plus_one - 1;
    return true;
}

static void move_home(void *context, u64 first, u64 end)
{
    const Additions *additions = context;
    Text *added = texts_of(additions->dictionary) + additions->first_new_id;
    for (u64 i = first; i < end; i++)
        added[i] = text_make(memcpy(additions->homes[i], text_bytes(added[i]), text_size(added[i])),
                             text_size(added[i]));
}

/* The Text that a search for the tag would compare first, if any. */
static const Text *first_candidate(const Dictionary *dictionary, u32 tag)
{
    u64 at = tag;
    while (bucket_at(dictionary, at)->id_plus_one && bucket_at(dictionary, at)->tag != tag)
        at++;
    u32 id_plus_one = bucket_at(dictionary, at)->id_plus_one;
    return id_plus_one ? texts_of(dictionary) + id_plus_one - 1 : NULL;
}

/* A search misses the cache at the bucket, the Text and its bytes, so each is fetched for several at once. */
static void prefetch_searches(const Dictionary *dictionary, const u32 *tags, u64 count)
{
    const Text *candidates[PREFETCH_DISTANCE];
    for (u64 i = 0; i < count; i++)
        __builtin_prefetch(bucket_at(dictionary, tags[i]));
    for (u64 i = 0; i < count; i++)
        __builtin_prefetch(candidates[i] = first_candidate(dictionary, tags[i]));
    for (u64 i = 0; i < count; i++)
        for (u32 at = 0; candidates[i] && at < MIN(text_size(*candidates[i]), PREFETCHED_BYTES); at += 64)
            __builtin_prefetch(text_bytes(*candidates[i]) + at);
}

static void look_up(void *context, u64 first, u64 slice_end)
{
    const Additions *additions = context;
    const Dictionary *dictionary = additions->dictionary;
    for (u64 end; first < slice_end; first = end) {
        end = MIN(first + PREFETCH_DISTANCE, slice_end);
        for (u64 i = first; i < end; i++)
            additions->tags[i] = tag_of(additions->texts[i]);
        if (dictionary->count)
            prefetch_searches(dictionary, additions->tags + first, end - first);
        for (u64 i = first; i < end; i++)
            if (text_bytes(additions->texts[i]))
                additions->ids[i] =
                    dictionary->count
                        ? bucket_for(dictionary, additions->texts[i], additions->tags[i])->id_plus_one - 1
                        : NO_ID;
    }
}

/* All threads look for the texts that are known already, and copy the others. One gives out the ids. */
void dictionary_add(Query *query, Dictionary *dictionary, const Text *texts, u64 count, u32 *ids)
{
    bool added = true;
    QueryMark mark = query_mark(query);
    Additions additions = {dictionary, texts, ids, NEW(query, u32, count),
                           .homes = NEW(query, void *, count)};
    pthread_mutex_lock(&dictionary->lock);
    additions.first_new_id = dictionary->count;
    workers_run_slices(query->budget.threads, count, LOOKUPS_PER_TASK, look_up, &additions);
    for (u64 i = 0; added && i < count; i++) {
        u64 ahead = i + PREFETCH_DISTANCE;
        if (ahead < count && ids[ahead] == NO_ID && dictionary->count)
            __builtin_prefetch(bucket_at(dictionary, additions.tags[ahead]));
        if (text_bytes(texts[i]) && ids[i] == NO_ID)
            added = add_one(&additions, i);
    }
    workers_run_slices(query->budget.threads, dictionary->count - additions.first_new_id, LOOKUPS_PER_TASK,
                       move_home, &additions);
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
