#include "engine/runtime/cache.h"

#include <assert.h>
#include <stdlib.h>
#include <xxhash.h>

#include "engine/runtime/clock.h"

#define BUCKET_COUNT (1 << 18)

/* A table that keeps changing leaves a trail of small entries that would take long to fill a budget. */
#define MAX_IDLE_ENTRIES 8192
#define MAX_IDLE_VERSIONS 256     /* of one column; each choice of partitions is a version too */
#define MAX_IDLE_TABLE_VERSIONS 8 /* which may each have a mask for every segment */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CacheEntry *buckets[BUCKET_COUNT];
static TAILQ_HEAD(, CacheEntry) idle = TAILQ_HEAD_INITIALIZER(idle);
static _Atomic u64 idle_count;

Id128 cache_key_of_bytes(const void *bytes, u64 size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (Id128){hash.low64, hash.high64};
}

Id128 cache_key(CacheKind kind, Id128 of, u64 variant)
{
    u64 words[] = {kind, of.low, of.high, variant};
    return cache_key_of_bytes(words, sizeof words);
}

Id128 cache_key_of_program(const Program *program)
{
#define KEY_OF_ARRAY(Type, name, count) cache_key_of_bytes(program->name, program->count * sizeof(Type)),
    Id128 keys[] = {PROGRAM_ARRAYS(KEY_OF_ARRAY)};
    return cache_key_of_bytes(keys, sizeof keys);
}

static CacheEntry **position_of(Id128 key)
{
    CacheEntry **position = &buckets[key.low % BUCKET_COUNT];
    while (*position && !id_equal((*position)->key, key))
        position = &(*position)->next_in_bucket;
    return position;
}

static void hold_locked(CacheEntry *entry)
{
    if (entry->holders++ == 0) {
        TAILQ_REMOVE(&idle, entry, idle_link);
        idle_count--;
    }
}

void *cache_find(Id128 key)
{
    pthread_mutex_lock(&lock);
    CacheEntry *entry = *position_of(key);
    if (entry) {
        hold_locked(entry);
        entry->last_use = clock_ms();
    }
    pthread_mutex_unlock(&lock);
    return entry;
}

void cache_hold(CacheEntry *entry)
{
    pthread_mutex_lock(&lock);
    hold_locked(entry);
    pthread_mutex_unlock(&lock);
}

CacheEntry *cache_create(Id128 key, Pool *pool, u64 size)
{
    CacheEntry *entry = malloc(sizeof *entry);
    Block block = entry ? cache_allocate(pool, size) : (Block){0};
    if (!block.address) {
        free(entry);
        return NULL;
    }
    *entry = (CacheEntry){.key = key, .pool = pool, .block = block, .holders = 1};
    return entry;
}

static void unlist_locked(CacheEntry *entry)
{
    *position_of(entry->key) = entry->next_in_bucket;
    entry->listed = false;
}

static void release(CacheEntry *entry, bool drop_if_bare);

/* Otherwise the chunks of a dropped column would count as just used, and outlast every other column. */
static void destroy(CacheEntry *entry, bool dropped)
{
    if (entry->destroy)
        entry->destroy(entry);
    pool_free(&entry->block);
    for (u64 i = 0; i < entry->part_count; i++)
        release(entry->parts[i], dropped);
    free(entry->parts);
    free(entry);
}

static void release(CacheEntry *entry, bool drop_if_bare)
{
    if (!entry)
        return;
    pthread_mutex_lock(&lock);
    assert(entry->holders > 0);
    bool last = --entry->holders == 0;
    if (last && entry->listed && drop_if_bare && !entry->parts)
        unlist_locked(entry);
    bool listed = entry->listed;
    if (last && listed) {
        TAILQ_INSERT_TAIL(&idle, entry, idle_link);
        idle_count++;
    }
    pthread_mutex_unlock(&lock);
    if (last && !listed)
        destroy(entry, false);
}

void cache_release(void *entry)
{
    release(entry, false);
}

bool cache_drop(CacheTest *test, void *context)
{
    pthread_mutex_lock(&lock);
    CacheEntry *entry = TAILQ_FIRST(&idle);
    while (entry && !test(entry, context))
        entry = TAILQ_NEXT(entry, idle_link);
    if (entry) {
        hold_locked(entry);
        unlist_locked(entry);
    }
    pthread_mutex_unlock(&lock);
    if (entry)
        destroy(entry, true);
    return entry;
}

void cache_visit_idle(CacheVisitor *visit, void *context)
{
    const CacheEntry *entry;
    pthread_mutex_lock(&lock);
    TAILQ_FOREACH (entry, &idle, idle_link)
        visit(entry, context);
    pthread_mutex_unlock(&lock);
}

void cache_visit_all(CacheVisitor *visit, void *context)
{
    pthread_mutex_lock(&lock);
    for (u64 i = 0; i < BUCKET_COUNT; i++)
        for (const CacheEntry *entry = buckets[i]; entry; entry = entry->next_in_bucket)
            visit(entry, context);
    pthread_mutex_unlock(&lock);
}

/* Device entries hold host entries, so making room on the host may drop anything but a kernel. */
static bool makes_room_in(const CacheEntry *entry, void *pool)
{
    return entry->kind != CACHE_KERNEL && (pool == &host_pool || entry->pool == pool);
}

static bool any_entry(const CacheEntry *entry, void *unused)
{
    return true;
}

static bool drop_oldest(Pool *pool)
{
    return cache_drop(makes_room_in, pool);
}

typedef struct Versions {
    const CacheEntry *newest;
    u64 count;
} Versions;

static bool is_version(const CacheEntry *entry, void *versions)
{
    const CacheEntry *newest = ((Versions *)versions)->newest;
    return entry->column == newest->column && entry->kind == newest->kind;
}

static void count_version(const CacheEntry *entry, void *versions)
{
    ((Versions *)versions)->count += is_version(entry, versions);
}

/* A column that keeps changing leaves a trail of versions, which hold on to chunks that are no
 * longer read. */
static void drop_old_versions(const CacheEntry *newest)
{
    Versions versions = {newest};
    cache_visit_idle(count_version, &versions);
    bool is_table = newest->kind == CACHE_TABLE || newest->kind == CACHE_PLACED_TABLE;
    if (versions.count > (is_table ? MAX_IDLE_TABLE_VERSIONS : MAX_IDLE_VERSIONS))
        cache_drop(is_version, &versions);
}

void cache_publish(CacheEntry *entry)
{
    pthread_mutex_lock(&lock);
    assert(entry->holders > 0);
    CacheEntry **position = position_of(entry->key);
    if (!*position) {
        *position = entry;
        entry->next_in_bucket = NULL;
        entry->listed = true;
        entry->last_use = clock_ms();
    }
    pthread_mutex_unlock(&lock);
    if (entry->column && entry->parts)
        drop_old_versions(entry);
    for (int i = 0; i < 2 && idle_count > MAX_IDLE_ENTRIES; i++)
        cache_drop(any_entry, NULL);
}

Block cache_allocate(Pool *pool, u64 size)
{
    Block block = pool_allocate(pool, size);
    if (block.address || size > pool->budget)
        return block;
    pthread_mutex_lock(&pool->evicting);
    do
        block = pool_allocate(pool, size);
    while (!block.address && drop_oldest(pool));
    pthread_mutex_unlock(&pool->evicting);
    return block;
}

void cache_set_budget(Pool *pool, u64 budget)
{
    if (pool->budget != budget) /* queries fit their work to the budget */
        pool->recent_work = 0;
    pool->budget = budget;
    if (pool->reserved <= budget)
        return;
    do
        pool_trim(pool);
    while (pool->reserved > pool->budget && drop_oldest(pool));
}

void cache_retire(CacheEntry *entry)
{
    pthread_mutex_lock(&lock);
    if (entry->listed)
        unlist_locked(entry);
    pthread_mutex_unlock(&lock);
}
