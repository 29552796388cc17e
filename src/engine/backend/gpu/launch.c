/* The GPU as a query's machine. The query waits for each pass that it launches. */
#include "cuda/launch.h"
#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/device.h"
#include "engine/backend/gpu/gpu.h"
#include "engine/backend/gpu/kernels.h"
#include "engine/backend/gpu/stream.h"

#define MAX_THREADS_PER_MULTIPROCESSOR 2048
#define MAX_SHARING_BITS 5
#define MAX_COPY_BITS 5

typedef struct Arguments {
    Launch launch;
    i64 words[MAX_KERNEL_WORDS];
} Arguments;

/* A thread that loses the race for a new group is left with one entry. */
static u64 gpu_spare_entries(const Query *query)
{
    return (u64)device.multiprocessors * MAX_THREADS_PER_MULTIPROCESSOR;
}

static char *gpu_tray(const Query *query)
{
    const Stream *stream = query->machine_state;
    return stream->pinned->tray;
}

static u32 doublings_within(u64 count, u64 room, u32 most)
{
    return count > room / 2 ? 0 : MIN(bits_for(room / MAX(count, 1)) - 1, most);
}

/* Returns the number of blocks: as many as can be resident, or a multiple if a warp's tiles are limited. */
static u32 plan_launch(const Pass *pass, const KernelSource *source, Kernel kernel, Launch *launch)
{
    u64 block_warps = source->block_threads / TILE_LANES;
    u64 resident_blocks = (u64)MAX(kernel.blocks_per_multiprocessor, 1) * device.multiprocessors;
    u64 warps = howmany(pass->rows, TILE_LANES);
    launch->rows = pass->rows;
    if (pass->table) {
        launch->tiles = pass->placed->tiles + pass->first_tile;
        launch->masks = pass->placed->masks;
        launch->tile_count = pass->tile_count;
        if (source->shares_tiles)
            launch->sharing_bits =
                doublings_within(launch->tile_count, resident_blocks * block_warps, MAX_SHARING_BITS);
        warps = launch->tile_count << launch->sharing_bits;
    }
    const Grouping *grouping = pass->action_count ? pass->actions[pass->action_count - 1].grouping : NULL;
    if (grouping) {
        launch->groups = grouping->table;
        u64 groups =
            grouping->table.buckets ? (u64)(8 * grouping->expected_groups) : grouping->table.capacity;
        launch->copy_bits = doublings_within(MAX(groups, 1), source->cached_groups, MAX_COPY_BITS);
    }
    u64 blocks = howmany(warps, block_warps);
    u64 turns =
        source->most_tiles_per_warp ? howmany(blocks, resident_blocks * source->most_tiles_per_warp) : 1;
    return MIN(blocks, turns * resident_blocks);
}

static void start_tally(Query *query, const Outcome *so_far)
{
    Stream *stream = query->machine_state;
    bool is_ready = stream->tally_is_zero && memcmp(so_far, &(Outcome){0}, sizeof *so_far) == 0;
    stream->tally_is_zero = false;
    if (is_ready)
        return;
    stream->pinned->start = (Tally){*so_far};
    REQUIRE(query, cuMemcpyHtoDAsync, stream->tally, &stream->pinned->start, sizeof(Tally),
            stream_use(query));
}

static void gpu_run(Query *query, const Pass *pass, Outcome *outcome)
{
    if (pass->node_count > MAX_KERNEL_NODES)
        query_decline(query, DECLINE_MEMORY, "a pipeline has over %d operations, too many for a kernel",
                      MAX_KERNEL_NODES);
    Stream *stream = query->machine_state;
    KernelSource source = kernel_generate(pass);
    Kernel kernel = kernel_get(query, &source);
    Arguments arguments;
    arguments.launch =
        (Launch){(Tally *)stream->tally, &stream->pinned->result, (const u32 *)&stream->pinned->cancelled};
    u32 blocks = plan_launch(pass, &source, kernel, &arguments.launch);
    if (source.word_count > MAX_KERNEL_WORDS)
        arguments.words[0] = (i64)query_place(query, source.words, source.word_count * sizeof(i64));
    else if (source.word_count)
        memcpy(arguments.words, source.words, source.word_count * sizeof(i64));

    start_tally(query, outcome);
    REQUIRE(query, cuLaunchKernel, kernel.function, blocks, 1, 1, source.block_threads, 1, 1, 0,
            stream_use(query), (void *[]){&arguments}, NULL);
    stream_finish(query);
    stream->tally_is_zero = true;
    *outcome = stream->pinned->result;
}

static const Machine gpu_machine = {
    .processor = PROCESSOR_GPU,
    .pool = &device_pool,
    .spare_entries = gpu_spare_entries,
    .clear = gpu_clear,
    .upload = gpu_upload,
    .upload_blocks = gpu_upload_blocks,
    .download = gpu_download,
    .finish = stream_finish,
    .prefetch = gpu_prefetch,
    .await_prefetch = gpu_await_prefetch,
    .pin = gpu_pin,
    .tray = gpu_tray,
    .run = gpu_run,
};

void gpu_prepare_pass(Query *query, const Pass *pass)
{
    if (pass->node_count > MAX_KERNEL_NODES)
        return;
    KernelSource source = kernel_generate(pass);
    kernel_prepare(query, &source);
}

void gpu_attach(Query *query)
{
    query->machine = &gpu_machine;
    stream_open(query);
}

void gpu_detach(Query *query)
{
    stream_close(query);
}
