#include "engine/backend/cpu/cpu.h"

#include <stdlib.h>

#include "engine/runtime/workers.h"
#include "engine/backend/cpu/actions.h"
#include "engine/backend/cpu/grouping.h"
#include "engine/backend/cpu/scan.h"

#define MAX_TILES_PER_TASK 32
#define TASKS_PER_THREAD 8
#define MIN_TILES_PER_THREAD 8
#define BUDGET_PER_THREAD (4 << 20) /* so that scratch memory stays a small part of it */

typedef struct Sweep {
    Seat *seats;
    u64 tiles;
    u64 tiles_per_task;
} Sweep;

static void run_tile(Seat *seat, u64 tile)
{
    const Pass *pass = seat->pass;
    seat->scratch = (Scratch){0};
    seat->first_row = tile * TILE_ROWS;
    seat->tile = pass->table ? pass->placed->tiles[tile]
                             : (TileRef){.rows = MIN(pass->rows - seat->first_row, TILE_ROWS)};
    const u16 *rows = NULL;
    u32 count = pass->table ? scan_tile(seat, &rows) : seat->tile.rows;
    if (count == 0)
        return;
    Batch whole = batch_of_tile(seat, seat->tile.rows);
    Batch batch = rows ? batch_select(&whole, rows, count) : whole;
    actions_run(&batch, pass->actions);
}

static void run_tiles(const Sweep *sweep, Seat *seat, u64 task)
{
    seat_check(seat);
    u64 end = MIN((task + 1) * sweep->tiles_per_task, sweep->tiles);
    for (u64 tile = task * sweep->tiles_per_task; tile < end; tile++)
        run_tile(seat, seat->pass->first_tile + tile);
}

static bool run_task(void *context, u32 seat, u64 task)
{
    const Sweep *sweep = context;
    if (_setjmp(sweep->seats[seat].exit))
        return false;
    run_tiles(sweep, &sweep->seats[seat], task);
    return true;
}

static bool finish_seat(void *context, u32 unused, u64 index)
{
    Seat *seat = (Seat *)context + index;
    if (seat->grouped && !seat->outcome->stop)
        grouping_finish(seat, seat->pass->actions[seat->pass->action_count - 1].grouping);
    return true;
}

static u32 threads_for(const Query *query, const Pass *pass, u64 tiles)
{
    bool probes = false;
    for (u32 i = 0; i < pass->action_count; i++)
        probes |= pass->actions[i].kind == ACTION_PROBE;
    u64 affordable = MAX(host_pool.budget / BUDGET_PER_THREAD, 1);
    return MIN(MIN(query->threads, affordable), probes ? tiles : howmany(tiles, MIN_TILES_PER_THREAD));
}

static void cpu_run(Query *query, const Pass *pass, Outcome *outcome)
{
    Sweep sweep = {.tiles = pass->tile_count};
    u32 threads = threads_for(query, pass, sweep.tiles);
    sweep.tiles_per_task = MIN(howmany(sweep.tiles, (u64)threads * TASKS_PER_THREAD), MAX_TILES_PER_TASK);
    sweep.seats = aligned_alloc(_Alignof(Seat), threads * sizeof(Seat));
    if (!sweep.seats)
        query_out_of_memory(query, &host_pool);
    for (u32 i = 0; i < threads; i++)
        sweep.seats[i] =
            (Seat){pass, outcome, .alone = threads == 1, .next_cancel_check = query->next_cancel_check};

    workers_run(&(Work){howmany(sweep.tiles, sweep.tiles_per_task), threads, run_task, &sweep});
    workers_run(
        &(Work){threads, sweep.seats->own_entries > TILE_ROWS ? threads : 1, finish_seat, sweep.seats});
    query->next_cancel_check = sweep.seats->next_cancel_check;
    for (Seat *seat = sweep.seats; seat < sweep.seats + threads; seat++) {
        outcome->grouped += seat->grouped;
        outcome->refined += seat->refined;
        seat_release(seat);
    }
    free(sweep.seats);
}

static void cpu_clear(Query *query, void *memory, u64 size)
{
    workers_clear(query->threads, memory, size);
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
    return (u64)query->threads * MAX_ENTRY_CLAIM;
}

const Machine cpu_machine = {
    .processor = PROCESSOR_CPU,
    .is_host = true,
    .pool = &host_pool,
    .spare_entries = cpu_spare_entries,
    .clear = cpu_clear,
    .upload = cpu_copy,
    .download = cpu_copy,
    .finish = cpu_finish,
    .run = cpu_run,
};
