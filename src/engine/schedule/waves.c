/* Runs a scan a few segments at a time. The next wave's planes are copied while this one's kernel runs. */
#include "engine/ir/supply.h"

typedef struct Wave {
    u64 first; /* segments */
    u64 count;
    u64 first_tile;
    u64 tile_count;
    const ColumnChunks **borrowed; /* by column */
    const ChunkReader **readers;   /* by column, where the wave has its own; from its first segment */
    char *staging;
} Wave;

/* Copies host bytes to a wave's staging memory. Neighbours in a slab go as one, since each copy has a cost.
 */
typedef struct Stager {
    Query *query;
    char *next;
    Block pending; /* in host memory; its place ends at `next` */
} Stager;

typedef struct Waves {
    Query *query;
    Pass *pass;
    const Supply *supplies;
    u64 rows_per_wave;
    bool borrows; /* some column comes from the table */
    u64 next_segment;
    u64 next_tile;
} Waves;

static u64 rows_per_wave(const Query *query, const Pass *pass, const Supply *supplies)
{
    u64 on_machine = 1, on_host = 1;
    for (const Supply *supply = supplies; supply < supplies + pass->column_count; supply++) {
        on_machine += supply_streamed_bytes(supply);
        on_host += supply->chunks ? 0 : supply->column->view->host_bytes;
    }
    double share = MIN((double)MIN(MAX_WAVE_BYTES, query->machine->pool->budget / 16) / (double)on_machine,
                       (double)MIN(4 * MAX_WAVE_BYTES, host_pool.budget / 16) / (double)on_host);
    return (u64)(MIN(share, 1) * (double)pass->rows);
}

static u32 take_segment(Waves *waves)
{
    u32 rows = waves->pass->table->segments[waves->next_segment++].listing.rows;
    waves->next_tile += tiles_for(rows);
    return rows;
}

static bool next_is(const Waves *waves, bool out_of_range)
{
    return waves->next_segment < waves->pass->table->segment_count &&
           pass_skips_segment(waves->pass, waves->next_segment) == out_of_range;
}

static void choose_segments(Waves *waves, Wave *wave)
{
    while (next_is(waves, true))
        take_segment(waves);
    wave->first = waves->next_segment;
    wave->first_tile = waves->next_tile;
    for (u64 rows = 0; next_is(waves, false) && (!rows || rows + SEGMENT_MAX_ROWS <= waves->rows_per_wave);)
        rows += take_segment(waves);
    wave->count = waves->next_segment - wave->first;
    wave->tile_count = waves->next_tile - wave->first_tile;
}

static bool is_streamed(const Supply *supply)
{
    return supply->streams_tops || supply->streams_rests;
}

static const CacheEntry *wave_chunk(const Waves *waves, const Wave *wave, u32 column, u64 index)
{
    const ColumnChunks *held = waves->supplies[column].chunks;
    return held ? held->entry.parts[wave->first + index] : wave->borrowed[column]->entry.parts[index];
}

/* A whole chunk comes with its block's padding, so that the next may follow it. */
static Block streamed_part(const Supply *supply, const CacheEntry *chunk)
{
    Block part = chunk->block;
    u64 top_size = chunk_top_size(entry_chunk(chunk));
    if (!supply->streams_rests)
        part.size = top_size;
    else if (!supply->streams_tops)
        part = (Block){(char *)part.address + top_size, chunk_size(entry_chunk(chunk)) - top_size, part.slab};
    return part;
}

static u64 staging_size(const Waves *waves, const Wave *wave)
{
    u64 size = 0;
    for (u32 column = 0; column < waves->pass->column_count; column++) {
        const Supply *supply = &waves->supplies[column];
        for (u64 i = 0; is_streamed(supply) && i < wave->count; i++)
            size += block_size_for(streamed_part(supply, wave_chunk(waves, wave, column, i)).size);
        size += is_streamed(supply) ? block_size_for(wave->count * sizeof(ChunkReader)) : 0;
    }
    return size;
}

static void send_pending(Stager *stager)
{
    Block pending = stager->pending;
    if (pending.address)
        stager->query->machine->prefetch(stager->query, stager->next - block_size_for(pending.size),
                                         pending.address, pending.size);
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

static void stage_column(const Waves *waves, Wave *wave, u32 column, Stager *stager)
{
    const Supply *supply = &waves->supplies[column];
    ChunkReader *readers = NEW(waves->query, ChunkReader, wave->count);
    for (u64 i = 0; i < wave->count; i++) {
        const CacheEntry *entry = wave_chunk(waves, wave, column, i);
        const Chunk *chunk = entry_chunk(entry);
        const char *staged = stage_bytes(stager, streamed_part(supply, entry));
        const char *top = supply->streams_tops ? staged
                          : supply->tops       ? supply->tops->entry.parts[wave->first + i]->block.address
                                               : (const char *)chunk;
        const char *rest = !supply->streams_rests ? (const char *)chunk + chunk_top_size(chunk)
                           : supply->streams_tops ? staged + chunk_top_size(chunk)
                                                  : staged;
        readers[i] = column_reader(supply->column->view, chunk, top, rest);
    }
    wave->readers[column] =
        (const ChunkReader *)stage_bytes(stager, (Block){readers, wave->count * sizeof *readers});
}

static void stage_wave(const Waves *waves, Wave *wave)
{
    Query *query = waves->query;
    u64 size = staging_size(waves, wave);
    wave->staging = waves->borrows ? query_allocate(query, size, WHOLE_QUERY)
                                   : query_try_to_allocate(query, size, WHOLE_QUERY);
    if (!wave->staging) { /* the planes are pinned, so they can be read where they lie */
        query->report.bytes_left_on_host += size;
        return;
    }
    Stager stager = {query, wave->staging};
    for (u32 column = 0; column < waves->pass->column_count; column++)
        if (is_streamed(&waves->supplies[column]))
            stage_column(waves, wave, column, &stager);
    send_pending(&stager);
}

static Wave prepare_wave(Waves *waves)
{
    Query *query = waves->query;
    u32 width = waves->pass->column_count;
    Wave wave = {.borrowed = NEW(query, const ColumnChunks *, width),
                 .readers = NEW(query, const ChunkReader *, width)};
    choose_segments(waves, &wave);
    for (u32 i = 0; i < width && wave.count; i++) {
        const ScanColumn *column = waves->supplies[i].column;
        if (waves->supplies[i].chunks)
            continue;
        wave.borrowed[i] = column_borrow(query, column->ref, column->view, wave.first, wave.count);
        wave.readers[i] = wave.borrowed[i]->readers;
    }
    if (wave.count && !query->machine->is_host)
        stage_wave(waves, &wave);
    return wave;
}

static void run_wave(Waves *waves, const Wave *wave, Outcome *outcome)
{
    Pass *pass = waves->pass;
    for (u32 i = 0; i < pass->column_count; i++)
        pass->columns[i]->readers =
            wave->readers[i]
                ? (const ChunkReader *)((u64)wave->readers[i] - wave->first * sizeof(ChunkReader))
                : waves->supplies[i].readers;
    pass->first_tile = wave->first_tile;
    pass->tile_count = wave->tile_count;
    waves->query->machine->run(waves->query, pass, outcome);
    waves->query->report.waves++;
}

static void release_wave(Waves *waves, const Wave *wave)
{
    query_free(waves->query, wave->staging);
    for (u32 i = 0; i < waves->pass->column_count; i++)
        query_drop(waves->query, wave->borrowed[i]);
}

void waves_run(Pass *pass, const Supply *supplies, Outcome *outcome)
{
    Query *query = pass->graph->query;
    Waves waves = {query, pass, supplies, rows_per_wave(query, pass, supplies)};
    for (u32 i = 0; i < pass->column_count; i++)
        waves.borrows |= !supplies[i].chunks;
    bool overlaps = !waves.borrows; /* fetching from the table keeps this thread busy */
    Wave wave = prepare_wave(&waves);
    while (wave.count) {
        if (!query->machine->is_host)
            query->machine->await_prefetch(query);
        if (outcome->stop)
            break;
        Wave next = overlaps ? prepare_wave(&waves) : (Wave){0};
        run_wave(&waves, &wave, outcome);
        release_wave(&waves, &wave);
        wave = overlaps ? next : prepare_wave(&waves);
    }
    release_wave(&waves, &wave);
}
