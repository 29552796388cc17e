/*
 * The engine's one cache: immutable things under 128-bit keys. A key covers all that its entry depends on,
 * so nothing is ever invalidated. Entries that nobody holds are dropped, oldest first, to make room.
 */
#ifndef STRATA_ENGINE_RUNTIME_CACHE_H
#define STRATA_ENGINE_RUNTIME_CACHE_H

#include "common/program/program.h"
#include "engine/runtime/pool.h"

/* The start of a calloc'd struct. Dropping an entry frees `block`, releases `parts`, and frees it. */
typedef struct CacheEntry {
    Id128 key;
    Pool *pool;                /* where dropping it makes room, directly or through its parts */
    Block block;               /* optional */
    struct CacheEntry **parts; /* optional, calloc'd: entries that this one holds, or NULLs */
    u64 part_count;
    void (*destroy)(struct CacheEntry *entry); /* optional */
    _Atomic u64 column; /* optional: its column's dictionary key, or its table's label */
    u8 kind;            /* CacheKind; set for kernels, and with `column` */
    double last_use;
    u64 holders;
    bool listed;
    struct CacheEntry *next_in_bucket;
    TAILQ_ENTRY(CacheEntry) idle_link;
} CacheEntry;

/* What a key names; it keeps keys made from the same ids apart. */
typedef enum CacheKind {
    CACHE_CHUNK,
    CACHE_MASK,
    CACHE_ID_CHUNK,
    CACHE_CODED_CHUNK,
    CACHE_PIECE_CHUNK,
    CACHE_PLACED_CHUNK,
    CACHE_PLACED_TOP,
    CACHE_PLACED_REST,
    CACHE_REPACKED_CHUNK,
    CACHE_TABLE,
    CACHE_COLUMN,
    CACHE_HELD_COLUMN,
    CACHE_PLACED_TABLE,
    CACHE_PLACED_COLUMN,
    CACHE_DICTIONARY,
    CACHE_SYMBOLS,
    CACHE_STRINGS,
    CACHE_PLACED_STRINGS,
    CACHE_ANSWERS,
    CACHE_RANKS,
    CACHE_FEED,
    CACHE_KERNEL,
    CACHE_PAST_RUN,
} CacheKind;

Id128 cache_key(CacheKind kind, Id128 of, u64 variant);
Id128 cache_key_of_bytes(const void *bytes, u64 size);
Id128 cache_key_of_program(const Program *program);

/* A held, private entry with an uncleared block, or NULL when out of memory. */
CacheEntry *cache_create(Id128 key, Pool *pool, u64 size);

/* Returns the entry, held, or NULL. */
void *cache_find(Id128 key);

/* Lists a new entry that the caller holds. If another thread was first, this one stays private. */
void cache_publish(CacheEntry *entry);

/* Unlists one that the caller holds, so that it goes with its last holder. */
void cache_retire(CacheEntry *entry);

void cache_hold(CacheEntry *entry);
void cache_release(void *entry);

/* These run under the cache's lock. */
typedef bool CacheTest(const CacheEntry *entry, void *context);
typedef void CacheVisitor(const CacheEntry *entry, void *context);

/* Drops the oldest idle entry that passes, and those of its parts that only it was keeping. */
bool cache_drop(CacheTest *test, void *context);

void cache_visit_idle(CacheVisitor *visit, void *context);
void cache_visit_all(CacheVisitor *visit, void *context);

/* Allocates from `pool`, dropping idle entries until the block fits or none is left. */
Block cache_allocate(Pool *pool, u64 size);

/* Drops idle entries until the pool is within the new budget. */
void cache_set_budget(Pool *pool, u64 budget);

#endif
