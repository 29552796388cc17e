/* Memory within a budget, cut from slabs that are kept for reuse. Each device has a pool. */
#ifndef STRATA_ENGINE_RUNTIME_POOL_H
#define STRATA_ENGINE_RUNTIME_POOL_H

#include <pthread.h>
#include <sys/queue.h>

#include "common/plane/portable.h"

#define BLOCK_ALIGNMENT 256

typedef struct Slab Slab;

typedef struct Pool {
    void *owner; /* for the next two */
    void *(*acquire)(void *owner, u64 size);
    void (*release)(void *owner, void *slab, u64 size);
    pthread_mutex_t lock;
    pthread_mutex_t trimming; /* these two let a thread wait for the room that another is making */
    pthread_mutex_t evicting;
    LIST_HEAD(, Slab) slabs;
    _Atomic u64 budget;
    _Atomic u64 reserved; /* in slabs; this is what the budget bounds */
    _Atomic u64 used;
    _Atomic u64 peak;
    _Atomic u64 promised;    /* to running queries, as working memory */
    _Atomic u64 recent_work; /* the most working memory that queries have needed of late */
} Pool;

#define POOL_LOCKS                                                                                           \
    .lock = PTHREAD_MUTEX_INITIALIZER, .trimming = PTHREAD_MUTEX_INITIALIZER,                                \
    .evicting = PTHREAD_MUTEX_INITIALIZER

typedef struct Block {
    void *address;
    u64 size;
    Slab *slab;
} Block;

extern Pool host_pool;

static inline u64 block_size_for(u64 size)
{
    return size ? (size + BLOCK_ALIGNMENT - 1) & -(u64)BLOCK_ALIGNMENT : BLOCK_ALIGNMENT;
}

/* A driver copies within one slab only, even where two happen to adjoin. */
static inline bool block_follows(const Block *next, const Block *block)
{
    return next->slab && next->slab == block->slab && next->address == (char *)block->address + block->size;
}

/* The address is NULL if the block does not fit. Blocks are not cleared. */
Block pool_allocate(Pool *pool, u64 size);
void pool_free(Block *block);

/* A larger block has a slab to itself. */
u64 pool_common_size(const Pool *pool);

/* Frees all but the block's first `size` bytes. */
void pool_shrink(Block *block, u64 size);

/* Lets a device reach slabs of another's pool. It must outlast them. */
typedef struct Pinner {
    void *owner;
    bool (*pin)(void *owner, void *slab, u64 size);
    void (*unpin)(void *owner, void *slab);
} Pinner;

/* Pins the block's slab, once, since pinning is slow. Returns false if that fails. */
bool pool_pin(const Block *block, const Pinner *pinner);

/* Gives back the slabs that hold nothing. */
void pool_trim(Pool *pool);

#endif
