#include "engine/runtime/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define SLABS_PER_BUDGET 64
#define LARGEST_COMMON_SLAB (256ULL << 20)

typedef struct Gap {
    u64 offset;
    u64 size;
} Gap;

/* The bookkeeping is kept apart from the memory, which may be on a device. */
struct Slab {
    LIST_ENTRY(Slab) link;
    Pool *pool;
    char *base;
    u64 size;
    u64 blocks;
    bool outsized; /* made for one large block */
    bool unpooled;
    const Pinner *_Atomic pinner;
    Gap *gaps; /* in address order, with room for blocks + 1 so that freeing cannot fail */
    u64 gap_count;
    u64 gap_capacity;
};

static void *map_pages(void *owner, u64 size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

static void unmap_pages(void *owner, void *pages, u64 size)
{
    munmap(pages, size);
}

Pool host_pool = {.acquire = map_pages, .release = unmap_pages, POOL_LOCKS};

/* Giving memory back to a driver may wait for a running kernel, so it happens outside the lock. */
void pool_trim(Pool *pool)
{
    LIST_HEAD(, Slab) empty = LIST_HEAD_INITIALIZER(empty);
    pthread_mutex_lock(&pool->trimming);
    pthread_mutex_lock(&pool->lock);
    for (Slab *slab = LIST_FIRST(&pool->slabs), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        if (slab->blocks == 0) {
            LIST_REMOVE(slab, link);
            LIST_INSERT_HEAD(&empty, slab, link);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    for (Slab *slab = LIST_FIRST(&empty), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        if (slab->pinner)
            slab->pinner->unpin(slab->pinner->owner, slab->base);
        pool->release(pool->owner, slab->base, slab->size);
        pool->reserved -= slab->size;
        free(slab->gaps);
        free(slab);
    }
    pthread_mutex_unlock(&pool->trimming);
}

u64 pool_common_size(const Pool *pool)
{
    return MIN(pool->budget / SLABS_PER_BUDGET & -(u64)BLOCK_ALIGNMENT, LARGEST_COMMON_SLAB);
}

static u64 slab_size_for(const Pool *pool, u64 size, bool unpooled)
{
    u64 common = unpooled ? 0 : pool_common_size(pool);
    return size > common || pool->reserved + common > pool->budget ? size : common;
}

/* A small block would keep a large slab from being given back, and so hold far more than its size. */
static bool suits(const Slab *slab, u64 size)
{
    return !slab->outsized || size >= slab->size - slab->size / 4;
}

static Slab *add_slab(Pool *pool, u64 needed)
{
    /* Memory checkers see only slabs, so for them each block can be given its own. */
    bool unpooled = getenv("STRATA_UNPOOLED");
    u64 size = slab_size_for(pool, needed, unpooled);
    if (pool->reserved + size > pool->budget)
        return NULL;
    Slab *slab = malloc(sizeof *slab);
    Gap *gaps = malloc(sizeof *gaps);
    char *base = slab && gaps ? pool->acquire(pool->owner, size) : NULL;
    if (!base) {
        free(slab);
        free(gaps);
        return NULL;
    }
    *gaps = (Gap){0, size};
    *slab = (Slab){.pool = pool, .base = base, .size = size, .gaps = gaps, .gap_count = 1, .gap_capacity = 1};
    slab->outsized = size > pool_common_size(pool);
    slab->unpooled = unpooled;
    LIST_INSERT_HEAD(&pool->slabs, slab, link);
    pool->reserved += size;
    return slab;
}

static Block cut_block(Slab *slab, u64 gap_index, u64 size)
{
    if (slab->gap_capacity < slab->blocks + 2) {
        Gap *gaps = realloc(slab->gaps, 2 * slab->gap_capacity * sizeof *gaps);
        if (!gaps)
            return (Block){0};
        slab->gaps = gaps;
        slab->gap_capacity *= 2;
    }
    Gap *gap = &slab->gaps[gap_index];
    Block block = {slab->base + gap->offset, size, slab};
    gap->offset += size;
    gap->size -= size;
    if (gap->size == 0)
        memmove(gap, gap + 1, (--slab->gap_count - gap_index) * sizeof *gap);
    slab->blocks++;
    return block;
}

static Block find_block(Pool *pool, u64 size)
{
    pthread_mutex_lock(&pool->lock);
    Slab *best = NULL, *slab;
    u64 best_gap = 0;
    LIST_FOREACH (slab, &pool->slabs, link)
        for (u64 i = 0; i < slab->gap_count && suits(slab, size); i++)
            if (slab->gaps[i].size >= size && (!best || slab->gaps[i].size < best->gaps[best_gap].size)) {
                best = slab;
                best_gap = i;
            }
    if (!best)
        best = add_slab(pool, size);
    Block block = best ? cut_block(best, best_gap, size) : (Block){0};
    pool->used += block.size;
    if (pool->used > pool->peak)
        pool->peak = pool->used;
    pthread_mutex_unlock(&pool->lock);
    return block;
}

Block pool_allocate(Pool *pool, u64 size)
{
    if (size > pool->budget)
        return (Block){0};
    Block block = find_block(pool, block_size_for(size));
    if (block.address)
        return block;
    pool_trim(pool);
    return find_block(pool, block_size_for(size));
}

static void return_gap(Slab *slab, Gap freed)
{
    u64 first = 0;
    while (first < slab->gap_count && slab->gaps[first].offset + slab->gaps[first].size < freed.offset)
        first++;
    u64 end = first;
    for (; end < slab->gap_count && slab->gaps[end].offset <= freed.offset + freed.size; end++) {
        freed.size += slab->gaps[end].size;
        if (slab->gaps[end].offset < freed.offset)
            freed.offset = slab->gaps[end].offset;
    }
    memmove(&slab->gaps[first + 1], &slab->gaps[end], (slab->gap_count - end) * sizeof freed);
    slab->gaps[first] = freed;
    slab->gap_count += 1 - (end - first);
}

void pool_free(Block *block)
{
    if (!block->address)
        return;
    Slab *slab = block->slab;
    Pool *pool = slab->pool;
    pthread_mutex_lock(&pool->lock);
    assert(slab->blocks > 0 && (u64)((char *)block->address - slab->base) + block->size <= slab->size);
    return_gap(slab, (Gap){(char *)block->address - slab->base, block->size});
    slab->blocks--;
    pool->used -= block->size;
    bool surplus = slab->blocks == 0 && (pool->reserved > pool->budget || slab->unpooled);
    pthread_mutex_unlock(&pool->lock);
    if (surplus)
        pool_trim(pool);
    *block = (Block){0};
}

void pool_shrink(Block *block, u64 size)
{
    Slab *slab = block->slab;
    size = block_size_for(size);
    if (size >= block->size || slab->unpooled)
        return;
    pthread_mutex_lock(&slab->pool->lock);
    return_gap(slab, (Gap){(char *)block->address - slab->base + size, block->size - size});
    slab->pool->used -= block->size - size;
    pthread_mutex_unlock(&slab->pool->lock);
    block->size = size;
}

bool pool_pin(const Block *block, const Pinner *pinner)
{
    static pthread_mutex_t pinning = PTHREAD_MUTEX_INITIALIZER;
    Slab *slab = block->slab;
    if (slab->pinner)
        return true;
    pthread_mutex_lock(&pinning);
    if (!slab->pinner && pinner->pin(pinner->owner, slab->base, slab->size))
        slab->pinner = pinner;
    pthread_mutex_unlock(&pinning);
    return slab->pinner;
}
