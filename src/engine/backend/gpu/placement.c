#include "engine/backend/gpu/placement.h"

#include "engine/backend/gpu/copies.h"
#include "engine/ir/supply.h"

/* Approximations that have gone unused for this long lose their rank above residuals. */
#define STALE_AFTER_MS 600000

/* A column that lacks only this share of its bytes has merely changed, and keeps its place. */
#define CHANGED_SHARE 8

/* A plane that asks for room. It may push out what has lain idle since before `*_before`. */
typedef struct Claim {
    const Pool *pool;
    double tops_before;
    double rests_before;
    u64 obtainable;
} Claim;

static const PlacedColumn *as_column(const CacheEntry *entry)
{
    return entry->column && entry->kind == CACHE_PLACED_COLUMN ? (const PlacedColumn *)entry : NULL;
}

static bool yields_to(const CacheEntry *entry, void *context)
{
    const Claim *claim = context;
    bool is_tops = as_column(entry) && as_column(entry)->residence == RESIDENT_TOPS;
    bool is_rests = as_column(entry) && as_column(entry)->residence == RESIDENT_WHOLE;
    double before = is_tops    ? claim->tops_before
                    : is_rests ? claim->rests_before
                               : MIN(claim->tops_before, claim->rests_before);
    return entry->pool == claim->pool && entry->last_use < before;
}

static void add_obtainable(const CacheEntry *entry, void *context)
{
    Claim *claim = context;
    for (; entry && yields_to(entry, claim);
         entry = as_column(entry) ? entry->parts[entry->part_count - 1] : NULL)
        claim->obtainable += entry->block.size + (as_column(entry) ? as_column(entry)->bytes : 0);
}

/*
 * A first use pushes nothing out, so one large scan cannot flush the cache. Later an approximation beats any
 * residual, and a plane beats one of its own kind that has not been used since its last two uses.
 */
static Claim claim_for(const Query *query, const ColumnView *view, Residence residence, bool urgent)
{
    double last_use = urgent ? query->request->start : view->uses[1],
           earlier_use = urgent ? query->request->start : view->uses[2];
    if (residence == RESIDENT_TOPS)
        return (Claim){query->device->pool, earlier_use, last_use ? query->request->start : 0};
    return (Claim){query->device->pool, MIN(earlier_use, query->request->start - STALE_AFTER_MS),
                   earlier_use};
}

/* Columns leave room for staging, and for as much working memory as queries have lately needed. */
static bool make_room(const Query *query, Claim claim, u64 bytes)
{
    const Pool *pool = claim.pool;
    u64 working = MIN(MAX(pool->recent_work, query->statistics.estimated_memory), pool->budget / 2);
    working = MAX(working, query->budget.in_use);
    i64 limit = (i64)(pool->budget - MIN(pool->budget / 6, 2 * MAX_WAVE_BYTES + pool->budget / 32)) -
                (i64)(working - query->budget.in_use);
    if ((i64)(pool->used + bytes) > limit)
        cache_visit_idle(add_obtainable, &claim);
    if ((i64)(pool->used + bytes) > limit + (i64)claim.obtainable)
        return false;
    while ((i64)(pool->used + bytes) > limit)
        if (!cache_drop(yields_to, &claim))
            return false;
    return true;
}

typedef struct Piece {
    Id128 key;
    const char *bytes;
    u64 size;
} Piece;

static Piece piece_of(const Query *query, const CacheEntry *chunk, Residence residence)
{
    u64 top_size = chunk_top_size(entry_chunk(chunk));
    if (residence == RESIDENT_TOPS)
        return (Piece){cache_key(CACHE_PLACED_TOP, chunk->key, query->device->id), chunk->block.address,
                       top_size};
    return (Piece){cache_key(CACHE_PLACED_REST, chunk->key, query->device->id),
                   (const char *)chunk->block.address + top_size, chunk_size(entry_chunk(chunk)) - top_size};
}

/* Takes the copies that an earlier version of the column left, and returns the bytes that are missing. */
static u64 find_copies(const Query *query, PlacedColumn *placed, const ColumnChunks *chunks, u64 count)
{
    u64 missing = 0;
    for (u64 i = 0; i < count; i++) {
        Piece piece = piece_of(query, chunks->entry.parts[i], placed->residence);
        placed->entry.parts[i] = piece.size ? cache_find(piece.key) : NULL;
        placed->bytes += piece.size;
        missing += placed->entry.parts[i] ? 0 : roundup(piece.size, BLOCK_ALIGNMENT);
    }
    return missing;
}

static bool make_copies(Query *query, PlacedColumn *placed, const ColumnChunks *chunks, u64 count)
{
    CacheEntry **copies = placed->entry.parts;
    BlockUpload *uploads = NEW(query, BlockUpload, count);
    u64 missing = 0;
    for (u64 i = 0; i < count; i++) {
        Piece piece = piece_of(query, chunks->entry.parts[i], placed->residence);
        if (copies[i] || !piece.size)
            continue;
        copies[i] = cache_create(piece.key, query->device->pool, piece.size);
        if (!copies[i])
            return false;
        uploads[missing++] = (BlockUpload){copies[i]->block, piece.bytes, piece.size};
    }
    gpu_upload_blocks(query, uploads, missing);
    chunks_publish(copies, count, chunks->entry.column,
                   placed->residence == RESIDENT_TOPS ? CACHE_PLACED_TOP : CACHE_PLACED_REST);
    return true;
}

static void finish_placing(Query *query, PlacedColumn *placed, const ColumnChunks *chunks,
                           const ColumnView *view)
{
    u64 count = view->segment_count;
    CacheEntry *const *own = placed->entry.parts;
    ChunkReader *readers = NEW(query, ChunkReader, count);
    for (u64 i = 0; i < count; i++) {
        const Chunk *chunk = entry_chunk(chunks->entry.parts[i]);
        const CacheEntry *top = placed->residence == RESIDENT_WHOLE ? own[count]->parts[i] : own[i];
        const CacheEntry *rest = placed->residence == RESIDENT_WHOLE ? own[i] : NULL;
        const char *top_bytes = top ? top->block.address : (const char *)chunk;
        /* An empty rest is never read, but kernels take its address to be on the device. */
        const char *rest_bytes = rest ? rest->block.address
                                 : placed->residence == RESIDENT_WHOLE
                                     ? top_bytes
                                     : (const char *)chunk + chunk_top_size(chunk);
        readers[i] = column_reader(view, chunk, top_bytes, rest_bytes);
    }
    void *memory = query_fill_entry(query, &placed->entry, count * sizeof *readers);
    query->device->upload(query, memory, readers, count * sizeof *readers);
    query->device->finish(query);
    chunks_publish(&(CacheEntry *){&placed->entry}, 1, chunks->entry.column, CACHE_PLACED_COLUMN);
}

static const PlacedColumn *place(Query *query, const ColumnChunks *chunks, const ColumnView *view,
                                 const CacheEntry *below, Residence residence, bool prewarming)
{
    Id128 key = cache_key(CACHE_PLACED_COLUMN, chunks->entry.key, residence);
    key = cache_key(CACHE_PLACED_COLUMN, key, (u64)below); /* a private twin lies at other addresses */
    PlacedColumn *placed = query_find_entry(query, key);
    if (placed)
        return placed;

    u64 count = view->segment_count;
    placed = query_new_entry(query, key, query->device->pool, sizeof *placed, count + 1);
    placed->residence = residence;
    cache_hold(placed->entry.parts[count] = (CacheEntry *)below);
    if (residence != RESIDENT_NOTHING) {
        u64 missing = find_copies(query, placed, chunks, count);
        Claim claim =
            claim_for(query, view, residence, prewarming || missing < placed->bytes / CHANGED_SHARE);
        if ((missing && !make_room(query, claim, missing)) || !make_copies(query, placed, chunks, count)) {
            query_drop(query, placed);
            return NULL;
        }
    }
    finish_placing(query, placed, chunks, view);
    return placed;
}

const PlacedColumn *place_tops(Query *query, const ColumnChunks *chunks, const ColumnView *view,
                               bool prewarming)
{
    _Atomic double *uses = ((ColumnView *)view)->uses;
    if (uses[0] < query->request->start) {
        uses[2] = uses[1];
        uses[1] = uses[0];
        uses[0] = query->request->start;
    }
    return place(query, chunks, view, &chunks->entry, RESIDENT_TOPS, prewarming);
}

const PlacedColumn *place_rests(Query *query, const ColumnChunks *chunks, const ColumnView *view,
                                const PlacedColumn *tops, bool prewarming)
{
    return place(query, chunks, view, &tops->entry, RESIDENT_WHOLE, prewarming);
}

const PlacedColumn *place_readers(Query *query, const ColumnChunks *chunks, const ColumnView *view)
{
    return place(query, chunks, view, &chunks->entry, RESIDENT_NOTHING, false);
}
