#include "engine/schedule/waves.h"

typedef struct Waves {
    Query *query;
    Pass *pass;
    const Supply *supplies;
    u64 rows_per_wave;
    bool borrows; /* some column comes from the table */
    u64 next_segment;
    u64 next_tile;
    u64 end_tile;
} Waves;

static u64 rows_per_wave(const Query *query, const Pass *pass, const Supply *supplies)
{
    u64 on_device = 1, on_host = 1;
    for (const Supply *supply = supplies; supply < supplies + pass->column_count; supply++) {
        on_device += supply->streamed_bytes;
        on_host += supply->chunks ? 0 : supply->column->view->host_bytes;
    }
    double share = MIN((double)MIN(MAX_WAVE_BYTES, query->device->pool->budget / 16) / (double)on_device,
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
    return waves->next_segment < waves->pass->table->segment_count && waves->next_tile < waves->end_tile &&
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
    wave->tile_count = wave->count ? MIN(waves->next_tile, waves->end_tile) - wave->first_tile : 0;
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
    if (wave.count && query->device->stage_wave)
        query->device->stage_wave(waves->pass, waves->supplies, &wave);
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
    waves->query->device->run(waves->query, pass, outcome);
    waves->query->statistics.waves++;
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
    Waves waves = {query, pass, supplies, rows_per_wave(query, pass, supplies), .end_tile = pass->tile_count};
    for (u32 i = 0; i < pass->column_count; i++)
        waves.borrows |= !supplies[i].chunks;
    bool overlaps = !waves.borrows; /* fetching from the table keeps this thread busy */
    Wave wave = prepare_wave(&waves);
    while (wave.count) {
        if (query->device->await_wave)
            query->device->await_wave(query);
        if (outcome->stop)
            break;
        Wave next = overlaps ? prepare_wave(&waves) : (Wave){0};
        run_wave(&waves, &wave, outcome);
        release_wave(&waves, &wave);
        wave = overlaps ? next : prepare_wave(&waves);
    }
    release_wave(&waves, &wave);
}
