#include "engine/cache/column_chunks.h"

#include "common/rules/decimal.h"
#include "engine/cache/claim.h"
#include "engine/cache/column_layout.h"
#include "engine/cache/read_chunks.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

enum {
    READ,
    UNSTEADY,
    FORMS
};

u64 chunk_top_size(const Chunk *chunk)
{
    return (const char *)chunk_reader(chunk, chunk).codes.residual - (const char *)chunk;
}

static bool chunk_has_layout(const Chunk *chunk, PackedLayout wanted)
{
    PackedLayout own;
    return chunk_packed_layout(chunk, &own) && layouts_equal(own, wanted);
}

ChunkReader column_reader(const ColumnView *view, const Chunk *chunk, const char *top, const char *rest)
{
    static const Codes constant = {.encoding = ENCODING_PACKED, .step = 1};
    ChunkReader reader = chunk_reader(chunk, top);
    reader.is_odd = view->odd_count && !chunk_has_layout(chunk, view->layout);
    i64 moved = (i64)rest - (i64)reader.codes.residual;
    reader.codes.residual = (const u32 *)rest;
    reader.entry_offsets = reader.entry_offsets ? (const u32 *)((i64)reader.entry_offsets + moved) : NULL;
    reader.entry_bytes = reader.entry_bytes ? (const char *)((i64)reader.entry_bytes + moved) : NULL;

    if (chunk_summary(chunk)->nulls == chunk_summary(chunk)->rows && !view->reads_bytes) {
        /* Its NULLs must read as codes within the column's range, not only within its own. */
        if (!view->steady || reader.codes.encoding != ENCODING_PACKED)
            reader.codes = constant;
        reader.codes.reference = view->range.min;
        reader.scale = view->scale;
    } else if (reader.scale != view->scale) {
        u64 factor = (u64)power_of_ten(view->scale - reader.scale);
        reader.codes.reference = (i64)((u64)reader.codes.reference * factor);
        reader.codes.step = MAX(reader.codes.step * factor, 1);
    }
    return reader;
}

typedef struct Repacking {
    const ColumnView *view; /* NULL to read chunks as they are */
    u64 first_segment;
    CacheEntry *const *from;
    CacheEntry **to;
} Repacking;

static const PackedLayout *wanted_layout(const Repacking *repacking, u64 chunk)
{
    const ColumnView *view = repacking->view;
    return view && !column_is_odd_in(view, repacking->first_segment + chunk) ? &view->layout : NULL;
}

static bool repack(void *context, u32 thread, u64 chunk)
{
    const Repacking *repacking = context;
    const PackedLayout *layout = wanted_layout(repacking, chunk);
    CacheEntry *own = repacking->from[chunk], **to = &repacking->to[chunk];
    if (!layout || chunk_has_layout(entry_chunk(own), *layout)) {
        cache_hold(own);
        *to = own;
        return true;
    }
    Id128 key =
        cache_key(CACHE_REPACKED_CHUNK, cache_key(CACHE_REPACKED_CHUNK, own->key, layout->step),
                  layout->approximation_bits << 16 | layout->residual_bits << 8 | layout->tile_offsets);
    *to = cache_find(key);
    if (!*to)
        *to = chunk_recode(key, entry_chunk(own), NULL, &(EncodeOptions){.required = layout});
    return true;
}

static void fetch_forms(Query *query, ColumnRef ref, const ColumnView *view, u64 first, u64 count,
                        CacheEntry **parts)
{
    ChunkForm form = {view->strings ? strings_dictionary(view->strings) : NULL, view->is_wide, view->shape,
                      view->symbols};
    QueryMark mark = query_mark(query);
    read_chunks_fetch(query, ref, form, first, count, parts + UNSTEADY * count);
    query_rewind(query, mark);

    double start = clock_ms();
    Repacking repacking = {query->device->wants_steady_layout && view->steady ? view : NULL, first,
                           parts + UNSTEADY * count, parts + READ * count};
    workers_run(&(Work){count, repacking.view ? query->budget.threads : 1, repack, &repacking});
    for (u64 i = 0; i < count; i++) {
        if (!repacking.to[i])
            query_out_of_memory(query, &host_pool);
        if (wanted_layout(&repacking, i) && !chunk_has_layout(entry_chunk(repacking.to[i]), view->layout))
            query_decline(query, DECLINE_FAULT, "a chunk could not be packed like the rest of its column");
    }
    query->statistics.load_ms += clock_ms() - start;
}

static ColumnChunks *gather(Query *query, Id128 key, ColumnRef ref, const ColumnView *view, u64 first,
                            u64 count)
{
    ColumnChunks *chunks = query_new_entry(query, key, &host_pool, sizeof *chunks, FORMS * count + 1);
    CacheEntry **parts = chunks->entry.parts;
    cache_hold(parts[FORMS * count] = (CacheEntry *)&view->entry);
    fetch_forms(query, ref, view, first, count, parts);
    ChunkReader *readers = query_fill_entry(query, &chunks->entry, count * sizeof *readers);
    for (u64 i = 0; i < count; i++) {
        const Chunk *chunk = entry_chunk(parts[i]);
        readers[i] =
            column_reader(view, chunk, (const char *)chunk, (const char *)chunk + chunk_top_size(chunk));
    }
    chunks->readers = readers;
    return chunks;
}

const ColumnChunks *column_borrow(Query *query, ColumnRef ref, const ColumnView *view, u64 first, u64 count)
{
    return gather(query, (Id128){0}, ref, view, first, count);
}

bool columns_fit(const Query *query, u64 bytes)
{
    u64 working = query->device->pool == &host_pool ? query->budget.in_use : 0;
    return query->budget.column_bytes + working + bytes <= host_pool.budget / 3 * 2;
}

const ColumnChunks *column_hold(Query *query, ColumnRef ref, const ColumnView *view, bool required)
{
    u64 form = view->strings ? view->strings->serial : view->symbols ? view->symbols->id : 0;
    Id128 key =
        cache_key(CACHE_HELD_COLUMN, cache_key(CACHE_HELD_COLUMN, view->entry.key, form), query->device->id);
    ColumnChunks *chunks = query_held_entry(query, key);
    if (chunks)
        return chunks;
    u64 bytes = view->host_bytes + (query->device->wants_steady_layout ? view->spread_bytes : 0);
    if (!required && !columns_fit(query, bytes))
        return NULL;
    query->budget.column_bytes += bytes;
    EntryClaim *claim;
    chunks = entry_find_or_claim(query, key, &claim);
    if (chunks) {
        chunk_hits += view->segment_count;
        return chunks;
    }
    chunks = gather(query, key, ref, view, 0, view->segment_count);
    chunks_publish(chunks->entry.parts, FORMS * view->segment_count, column_label(query, ref), CACHE_CHUNK);
    chunks_publish(&(CacheEntry *){&chunks->entry}, 1, column_label(query, ref), CACHE_HELD_COLUMN);
    query_drop(query, claim);
    return chunks;
}
