#include "engine/backend/cpu/cpu.h"

#include <stdlib.h>

#include "engine/backend/cpu/actions.h"
#include "engine/backend/cpu/grouping.h"
#include "engine/backend/cpu/primitives.h"
#include "engine/backend/cpu/scan.h"
#include "engine/runtime/workers.h"

#define MAX_TILES_PER_TASK 32
#define TASKS_PER_THREAD 8
#define MIN_TILES_PER_THREAD 8
#define BUDGET_PER_THREAD (4 << 20) /* so that scratch memory stays a small part of it */

typedef struct Sweep {
    CpuWorker *workers;
    u64 tiles;
    u64 tiles_per_task;
} Sweep;

static void run_tile(CpuWorker *worker, u64 tile)
{
    const Pass *pass = worker->pass;
    worker->scratch = (Scratch){0};
    worker->first_row = tile * TILE_ROWS;
    worker->tile = pass->table ? pass->placed->tiles[tile]
                               : (TileRef){.rows = MIN(pass->rows - worker->first_row, TILE_ROWS)};
    const u16 *rows = NULL;
    u32 count = pass->table ? scan_tile(worker, &rows) : worker->tile.rows;
    if (count == 0)
        return;
    Batch whole = batch_of_tile(worker, worker->tile.rows);
    Batch batch = rows ? batch_select(&whole, rows, count) : whole;
    actions_run(&batch, pass->actions);
}

static void run_tiles(const Sweep *sweep, CpuWorker *worker, u64 task)
{
    worker_check(worker);
    u64 end = MIN((task + 1) * sweep->tiles_per_task, sweep->tiles);
    for (u64 tile = task * sweep->tiles_per_task; tile < end; tile++)
        run_tile(worker, worker->pass->first_tile + tile);
}

static bool run_task(void *context, u32 worker, u64 task)
{
    const Sweep *sweep = context;
    if (_setjmp(sweep->workers[worker].exit))
        return false;
    run_tiles(sweep, &sweep->workers[worker], task);
    return true;
}

static bool finish_worker(void *context, u32 unused, u64 index)
{
    CpuWorker *worker = (CpuWorker *)context + index;
    if (worker->grouped && !worker->outcome->stop)
        grouping_finish(worker, pass_grouping(worker->pass));
    return true;
}

static u32 threads_for(const Query *query, const Pass *pass, u64 tiles)
{
    bool probes = false;
    for (u32 i = 0; i < pass->action_count; i++)
        probes |= pass->actions[i].kind == ACTION_PROBE;
    u64 affordable = MAX(host_pool.budget / BUDGET_PER_THREAD, 1);
    return MIN(MIN(query->budget.threads, affordable), probes ? tiles : howmany(tiles, MIN_TILES_PER_THREAD));
}

static void cpu_run(Query *query, const Pass *pass, Outcome *outcome)
{
    Sweep sweep = {.tiles = pass->tile_count};
    u32 threads = threads_for(query, pass, sweep.tiles);
    sweep.tiles_per_task = MIN(howmany(sweep.tiles, (u64)threads * TASKS_PER_THREAD), MAX_TILES_PER_TASK);
    sweep.workers = aligned_alloc(_Alignof(CpuWorker), threads * sizeof(CpuWorker));
    if (!sweep.workers)
        query_out_of_memory(query, &host_pool);
    for (u32 i = 0; i < threads; i++)
        sweep.workers[i] = (CpuWorker){pass, outcome, .alone = threads == 1,
                                       .next_cancel_check = query->request->next_cancel_check};

    workers_run(&(Work){howmany(sweep.tiles, sweep.tiles_per_task), threads, run_task, &sweep});
    workers_run(
        &(Work){threads, sweep.workers->own_entries > TILE_ROWS ? threads : 1, finish_worker, sweep.workers});
    query->request->next_cancel_check = sweep.workers->next_cancel_check;
    for (CpuWorker *worker = sweep.workers; worker < sweep.workers + threads; worker++) {
        outcome->grouped += worker->grouped;
        outcome->refined += worker->refined;
        actions_finish(worker);
        worker_release(worker);
    }
    free(sweep.workers);
}

static void cpu_clear(Query *query, void *memory, u64 size)
{
    workers_clear(query->budget.threads, memory, size);
}

static void cpu_copy(Query *query, void *to, const void *from, u64 size)
{
    if (size)
        memcpy(to, from, size);
}

static void cpu_finish(Query *query)
{
}

static u64 cpu_spare_entries(const Query *query)
{
    return (u64)query->budget.threads * MAX_ENTRY_CLAIM;
}

static const void *cpu_place_bytes(Query *query, const void *bytes, u64 size)
{
    return bytes;
}

static const Text *cpu_place_strings(Query *query, const Strings *strings)
{
    return strings->texts;
}

static CacheEntry *cpu_place_entry(Query *query, CacheEntry *entry)
{
    cache_hold(entry);
    return entry;
}

static void cpu_fetch_texts(Query *query, Text *texts, u64 count)
{
}

Device cpu_device = {
    .processor = PROCESSOR_CPU,
    .pool = &host_pool,
    .working_share = 0.75,
    .clear = cpu_clear,
    .upload = cpu_copy,
    .download = cpu_copy,
    .finish = cpu_finish,
    .place_bytes = cpu_place_bytes,
    .place_strings = cpu_place_strings,
    .place_entry = cpu_place_entry,
    .fetch_texts = cpu_fetch_texts,
    .run = cpu_run,
    .spare_entries = cpu_spare_entries,
    .sort = cpu_sort,
    .prefix_sum = cpu_prefix_sum,
    .gather = cpu_gather,
};
