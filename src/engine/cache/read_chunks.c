#include "engine/cache/read_chunks.h"

#include <sys/param.h>

#include "engine/cache/id_chunks.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

#define BATCH_BYTES (256 << 20)
#define LARGEST_KEPT_TEXT (256 << 10)

/* Segments whose chunks are not cached. */
typedef struct Missing {
    Query *query;
    ColumnRef ref;
    ChunkForm form;
    ViewSegment *segments;
    CacheEntry ***held;
    u64 count;
    CacheEntry **stored; /* of the batch in hand, which starts at `first` */
    CacheEntry **made;
    u64 first;
} Missing;

static Id128 derived_key(ColumnRef ref, ChunkForm form, Id128 stored)
{
    if (form.symbols)
        return cache_key(CACHE_CODED_CHUNK, stored, form.symbols->id);
    return form.dictionary
               ? id_chunk_key(stored, form.dictionary)
               : cache_key(CACHE_PIECE_CHUNK, stored,
                           (ref.piece == PIECE_LONG ? form.shape.long_digits << 8 | form.shape.long_scale
                                                    : form.shape.scale) *
                                   PIECE_COUNT +
                               ref.piece);
}

static CacheEntry *find_derived(const Query *query, ColumnRef ref, ChunkForm form, const ViewSegment *segment)
{
    return cache_find(derived_key(ref, form, chunk_key(query, ref.source, ref.index, segment)));
}

static bool derive_chunk(void *context, u32 thread, u64 task)
{
    const Missing *missing = context;
    ChunkForm form = missing->form;
    CacheEntry *stored = missing->stored[task], **made = &missing->made[task];
    Id128 key = derived_key(missing->ref, form, stored->key);
    if (form.is_piece)
        *made = wide_chunk_piece(key, entry_chunk(stored), missing->ref.piece, form.shape);
    else if (chunk_summary(entry_chunk(stored))->entries)
        *made = symbols_encode_chunk(form.symbols, key, entry_chunk(stored));
    else
        cache_hold(*made = stored);
    return *made;
}

/* Returns the size of the stored chunks. */
static u64 derive_batch(Missing *missing, u64 count)
{
    Query *query = missing->query;
    QueryMark mark = query_mark(query);
    CacheEntry *batch = query_new_entry(query, (Id128){0}, &host_pool, sizeof *batch, 2 * count);
    missing->stored = batch->parts;
    missing->made = batch->parts + count;
    chunks_fetch(query, missing->ref.source, missing->ref.index, missing->segments + missing->first, count,
                 missing->stored);
    double start = clock_ms();
    if (missing->form.dictionary)
        id_chunks_make(query, missing->form.dictionary, missing->stored, count, missing->made);
    else
        workers_run(&(Work){count, query->budget.threads, derive_chunk, missing});
    query->statistics.load_ms += clock_ms() - start;
    u64 bytes = 0;
    for (u64 i = 0; i < count; i++) {
        CacheEntry *stored = missing->stored[i], *made = missing->made[i];
        if (!made)
            query_out_of_memory(query, &host_pool);
        cache_hold(*missing->held[missing->first + i] = made);
        bytes += stored->block.size;
        if (!missing->form.is_piece && made != stored && stored->block.size > LARGEST_KEPT_TEXT)
            cache_retire(stored);
    }
    query_rewind(query, mark);
    return bytes;
}

void read_chunks_fetch(Query *query, ColumnRef ref, ChunkForm form, u64 first, u64 count, CacheEntry **held)
{
    const ViewSegment *segments = ref.table->segments + first;
    if (!form.dictionary && !form.is_piece && !form.symbols) {
        chunks_fetch(query, ref.source, ref.index, segments, count, held);
        return;
    }
    Missing missing = {query, ref, form, NEW(query, ViewSegment, count), NEW(query, CacheEntry **, count)};
    for (u64 i = 0; i < count; i++) {
        held[i] = find_derived(query, ref, form, &segments[i]);
        missing.segments[missing.count] = segments[i];
        missing.held[missing.count] = &held[i];
        missing.count += !held[i];
    }
    chunk_hits += count - missing.count;
    for (u64 size = 1, bytes = 0; missing.first < missing.count;) {
        size = MIN(size, missing.count - missing.first);
        bytes += derive_batch(&missing, size);
        missing.first += size;
        size = MIN(MIN(BATCH_BYTES, host_pool.budget / 16) * missing.first / bytes + 1, 4 * size);
    }
}

bool form_is_mostly_cached(const Query *query, ColumnRef ref, ChunkForm form)
{
    u64 rows = 0;
    for (const ViewSegment *segment = ref.table->segments;
         segment < ref.table->segments + ref.table->segment_count; segment++) {
        CacheEntry *chunk = find_derived(query, ref, form, segment);
        rows += chunk ? segment->listing.rows : 0;
        cache_release(chunk);
    }
    return rows > ref.table->rows / 2;
}
