/*
 * The one interface to a back end. A device owns its memory pool, its kernels and its queues; nothing outside
 * engine/backend knows which kind it is.
 *
 * An address in a device's pool means something only to that device's passes and methods. Work is done in the
 * order of the calls, and may still be under way when a method returns, unless it says otherwise. Any method
 * may decline the query.
 */
#ifndef STRATA_ENGINE_RUNTIME_DEVICE_H
#define STRATA_ENGINE_RUNTIME_DEVICE_H

#include "common/protocol/protocol.h"
#include "common/rules/text.h"
#include "engine/runtime/cache.h"

typedef struct Query Query;
typedef struct Device Device;
struct ColumnChunks;
struct ColumnView;
struct Outcome;
struct Pass;
struct Strings;
struct Supply;
struct Wave;

/* Rows to be sorted by keys of one or more words, each compared as an unsigned number. */
typedef struct SortInput {
    u64 count;
    u32 word_count;
    const u32 *bits; /* on the host, by word: all its values lie below 2^this, which is 1 to 64 */
    u64 *words;      /* `count` of each, the most significant first; sorting overwrites them */
} SortInput;

struct Device {
    Processor processor;
    u32 id; /* keeps its entries in the cache apart from other devices' */
    Pool *pool;
    Pool *overflow_pool;      /* slower memory that its passes reach after `pin`; NULL if they reach files */
    double working_share;     /* of the pool's budget, for one query's working memory */
    u64 result_buffer_bytes;  /* see `result_buffer` */
    bool has_own_math;        /* its logarithms and the like may differ from the host's in the last place */
    bool wants_steady_layout; /* it reads a column faster if all its chunks are packed alike */

    void (*clear)(Query *query, void *memory, u64 size);
    /* The source must last until the next `finish`. */
    void (*upload)(Query *query, void *memory, const void *from_host, u64 size);
    void (*download)(Query *query, void *to_host, const void *memory, u64 size); /* and finishes */
    void (*finish)(Query *query);
    void (*pin)(Query *query, const Block *overflow);
    /* The query's own few bytes of host memory that passes write to, which saves a small result a copy. */
    char *(*result_buffer)(const Query *query);

    /* These make host data readable by passes. The first two last as long as the query and the original. */
    const void *(*place_bytes)(Query *query, const void *bytes, u64 size);
    const Text *(*place_strings)(Query *query, const struct Strings *strings);
    CacheEntry *(*place_entry)(Query *query, CacheEntry *entry); /* the caller holds the result */
    /* The other way: points each Text at bytes that the host can read, which the query owns. */
    void (*fetch_texts)(Query *query, Text *texts, u64 count);

    /* Runs a numbered pass whose columns have their readers, adds to `outcome`, and finishes. */
    void (*run)(Query *query, const struct Pass *pass, struct Outcome *outcome);
    /* How many entries of a group table a pass may claim and leave unused. */
    u64 (*spare_entries)(const Query *query);
    u32 copied_keys; /* the most that are worth it; see GroupTable */

    /* The primitives. Sorting is stable, and gives the rows' positions in order; there are under 2^31. */
    void (*sort)(Query *query, const SortInput *input, u32 *positions);
    /* Replaces each number by the sum of those before it, wrapping at 64 bits. */
    void (*prefix_sum)(Query *query, u64 *numbers, u64 count);
    /* Row i of `to` becomes row positions[i] of `from`. */
    void (*gather)(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride);

    /* Optional. Starts compiling what a pass will need, or with none, the primitives. It does not wait. */
    void (*prepare)(Device *device, Query *query, const struct Pass *pass);
    /* Optional. Profiles the tiles of `count` PlaneJobs in its memory, or packs them if `profiled`. */
    void (*make_planes)(Query *query, const void *jobs, u64 count, bool profiled);

    /* Optional as a set, for a device that keeps columns in memory of its own. See ir/supply.h. */
    void (*place_columns)(const struct Pass *pass, struct Supply *supplies);
    void (*release_columns)(const struct Pass *pass, const struct Supply *supplies);
    void (*stage_wave)(const struct Pass *pass, const struct Supply *supplies, struct Wave *wave);
    void (*await_wave)(Query *query);
    void (*prewarm_column)(Query *query, const struct ColumnChunks *chunks, const struct ColumnView *view);
};

#endif
