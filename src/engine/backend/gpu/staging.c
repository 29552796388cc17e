#include "engine/backend/gpu/staging.h"

#include "engine/backend/gpu/columns.h"
#include "engine/backend/gpu/copies.h"

/* Neighbours in a slab go as one, since each copy has a cost. */
typedef struct Stager {
    Query *query;
    char *next;
    Block pending; /* in host memory; its place ends at `next` */
} Stager;

static const CacheEntry *wave_chunk(const Supply *supply, const Wave *wave, u64 index)
{
    return supply->chunks ? supply->chunks->entry.parts[wave->first + index]
                          : wave->borrowed[supply->column->number]->entry.parts[index];
}

/* A whole chunk comes with its block's padding, so that the next may follow it. */
static Block streamed_part(const ColumnPlacement *own, const CacheEntry *chunk)
{
    Block part = chunk->block;
    u64 top_size = chunk_top_size(entry_chunk(chunk));
    if (!own->streams_rests)
        part.size = top_size;
    else if (!own->streams_tops)
        part = (Block){(char *)part.address + top_size, chunk_size(entry_chunk(chunk)) - top_size, part.slab};
    return part;
}

static u64 staging_size(const Supply *supply, const Wave *wave)
{
    u64 size = block_size_for(wave->count * sizeof(ChunkReader));
    for (u64 i = 0; i < wave->count; i++)
        size += block_size_for(streamed_part(supply->placement, wave_chunk(supply, wave, i)).size);
    return size;
}

static void send_pending(Stager *stager)
{
    Block pending = stager->pending;
    if (pending.address)
        gpu_prefetch(stager->query, stager->next - block_size_for(pending.size), pending.address,
                     pending.size);
    stager->pending = (Block){0};
}

static const char *stage_bytes(Stager *stager, Block bytes)
{
    if (bytes.size && stager->pending.size == block_size_for(stager->pending.size) &&
        block_follows(&bytes, &stager->pending)) {
        stager->pending.size += bytes.size;
    } else {
        send_pending(stager);
        stager->pending = bytes;
    }
    stager->next += block_size_for(bytes.size);
    return stager->next - block_size_for(bytes.size);
}

static const ChunkReader *stage_column(Stager *stager, const Supply *supply, const Wave *wave)
{
    const ColumnPlacement *own = supply->placement;
    ChunkReader *readers = NEW(stager->query, ChunkReader, wave->count);
    for (u64 i = 0; i < wave->count; i++) {
        const CacheEntry *entry = wave_chunk(supply, wave, i);
        const Chunk *chunk = entry_chunk(entry);
        const char *staged = stage_bytes(stager, streamed_part(own, entry));
        const char *top = own->streams_tops ? staged
                          : own->tops       ? own->tops->entry.parts[wave->first + i]->block.address
                                            : (const char *)chunk;
        const char *rest = !own->streams_rests ? (const char *)chunk + chunk_top_size(chunk)
                           : own->streams_tops ? staged + chunk_top_size(chunk)
                                               : staged;
        readers[i] = column_reader(supply->column->view, chunk, top, rest);
    }
    return (const ChunkReader *)stage_bytes(stager, (Block){readers, wave->count * sizeof *readers});
}

void gpu_stage_wave(const Pass *pass, const Supply *supplies, Wave *wave)
{
    Query *query = pass->graph->query;
    u64 size = 0;
    bool all_pinned = true;
    for (const Supply *supply = supplies; supply < supplies + pass->column_count; supply++) {
        size += supply->is_streamed ? staging_size(supply, wave) : 0;
        all_pinned &= supply->chunks != NULL;
    }
    wave->staging = (all_pinned ? query_try_to_allocate : query_allocate)(query, size, WHOLE_QUERY);
    if (!wave->staging) { /* so they are read where they lie */
        query->statistics.bytes_left_on_host += size;
        return;
    }
    Stager stager = {query, wave->staging};
    for (u32 i = 0; i < pass->column_count; i++)
        if (supplies[i].is_streamed)
            wave->readers[i] = stage_column(&stager, &supplies[i], wave);
    send_pending(&stager);
}
