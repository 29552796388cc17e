#include "engine/backend/gpu/launch.h"

#include "engine/backend/gpu/codegen/assemble.h"
#include "engine/backend/gpu/constants.h"
#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/kernels.h"
#include "engine/backend/gpu/primitive_kernels.h"
#include "engine/backend/gpu/stream.h"

#define MAX_THREADS_PER_MULTIPROCESSOR 2048
#define MAX_SHARING_BITS 5
#define MAX_COPY_BITS 5

/* A longer pass takes seconds to compile, and over so few rows a fraction of a millisecond to interpret. */
#define FEW_ROWS 4096
#define MAX_NODES_FOR_FEW_ROWS 512

typedef struct Arguments {
    Launch launch;
    i64 words[MAX_KERNEL_WORDS];
} Arguments;

/* A thread that loses the race for a new group is left with one entry. */
u64 gpu_spare_entries(const Query *query)
{
    return (u64)query_card(query)->multiprocessors * MAX_THREADS_PER_MULTIPROCESSOR;
}

static u32 doublings_within(u64 count, u64 room, u32 most)
{
    return count > room / 2 ? 0 : MIN(bits_for(room / MAX(count, 1)) - 1, most);
}

/* Returns the number of blocks: as many as can be resident, or a multiple if a warp's tiles are limited. */
static u32 plan_launch(const Pass *pass, const KernelSource *source, Kernel kernel, Launch *launch)
{
    u64 block_warps = source->block_threads / TILE_LANES;
    u64 resident_blocks =
        (u64)MAX(kernel.blocks_per_multiprocessor, 1) * query_card(pass->graph->query)->multiprocessors;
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
    const GroupSink *grouping = pass_grouping(pass);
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
    Stream *stream = query->queue;
    bool is_ready = stream->tally_is_zero && memcmp(so_far, &(Outcome){0}, sizeof *so_far) == 0;
    stream->tally_is_zero = false;
    if (is_ready)
        return;
    stream->pinned->start = (Tally){*so_far};
    REQUIRE(query, cuMemcpyHtoDAsync, stream->tally, &stream->pinned->start, sizeof(Tally),
            stream_use(query));
}

/* NULL where there is no room to spare, or too few rows to repay clearing and widening them. */
static u32 *open_narrow_sums(const Pass *pass, u64 count, u32 bits)
{
    Query *query = pass->graph->query;
    u64 size = howmany(count * bits, 32) * sizeof(u32);
    if (pass->tile_count * TILE_ROWS < count / 4 || size > query_room(query) / 4)
        return NULL;
    u32 *sums = query_allocate(query, size, WHOLE_QUERY);
    query->device->clear(query, sums, size);
    return sums;
}

/* `arguments` begin with a Launch. */
static void launch_pass(const Pass *pass, const KernelSource *source, Kernel kernel, Launch *arguments,
                        Outcome *outcome)
{
    Query *query = pass->graph->query;
    Stream *stream = query->queue;
    *arguments =
        (Launch){(Tally *)stream->tally, &stream->pinned->result, (const u32 *)&stream->pinned->cancelled};
    u32 blocks = plan_launch(pass, source, kernel, arguments);
    u64 sum_count =
        source->narrow_bits ? arguments->groups.capacity * pass_grouping(pass)->accumulator_count : 0;
    if (sum_count)
        arguments->narrow_sums = open_narrow_sums(pass, sum_count, source->narrow_bits);
    start_tally(query, outcome);
    REQUIRE(query, cuLaunchKernel, kernel.function, blocks, 1, 1, source->block_threads, 1, 1, 0,
            stream_use(query), (void *[]){arguments}, NULL);
    stream_finish(query);
    stream->tally_is_zero = true;
    *outcome = stream->pinned->result;
    if (!arguments->narrow_sums)
        return;
    primitive_launch_up_to(query, WIDEN_SUMS, howmany(sum_count, PRIMITIVE_THREADS),
                           (PrimitiveLaunch){sum_count, .from = arguments->narrow_sums,
                                             .to = arguments->groups.entries,
                                             .setting = source->narrow_bits});
    query_free(query, arguments->narrow_sums);
}

/* All in one piece, since each copy costs as much as a short pass. Returns the memory to free. */
static void *place_assembly(Query *query, const Assembly *assembly, GenericLaunch *arguments)
{
    const void *parts[] = {assembly->instructions, assembly->constants, assembly->filters,
                           assembly->accumulator_kinds};
    u64 sizes[] = {assembly->instruction_count * sizeof(Instruction), assembly->constant_count * sizeof(i128),
                   arguments->filter_count * sizeof(GenericFilter), arguments->accumulator_count};
    u64 total = sizes[0] + sizes[1] + sizes[2] + sizes[3];
    char *image = NEW(query, char, total), *end = image, *memory = query_allocate(query, total, WHOLE_QUERY);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        end = sizes[i] ? mempcpy(end, parts[i], sizes[i]) : end;
    gpu_upload(query, memory, image, total);
    arguments->instructions = (const Instruction *)memory;
    arguments->constants = (const i128 *)(memory + sizes[0]);
    arguments->filters = (const GenericFilter *)(memory + sizes[0] + sizes[1]);
    arguments->accumulator_kinds = (const u8 *)(arguments->filters + arguments->filter_count);
    return memory;
}

static KernelSource generic_source(bool has_text)
{
    return kernel_of_text(has_text ? "#define GENERIC_HAS_TEXT true\n#include \"cuda/generic.cuh\"\n"
                                   : "#define GENERIC_HAS_TEXT false\n#include \"cuda/generic.cuh\"\n",
                          GENERIC_THREADS);
}

void generic_kernel_start(Query *query, bool has_text)
{
    KernelSource source = generic_source(has_text);
    kernel_start(query_card(query), query, &source);
}

/* False if the pass is too large for the generic kernel, or that is not compiled yet. */
static bool interpret(const Pass *pass, Outcome *outcome)
{
    Query *query = pass->graph->query;
    Assembly assembly;
    if (!pass_assemble(pass, &assembly))
        return false;
    KernelSource source = generic_source(assembly.has_text);
    Kernel kernel;
    if (query->budget.may_wait_for_compiler)
        kernel = kernel_get(query, &source);
    else if (!kernel_try(query, &source, &kernel))
        return false;
    GenericLaunch arguments = {.filter_count = pass->filter_count};
    const GroupSink *grouping = pass_grouping(pass);
    if (grouping) {
        arguments.shape = grouping->shape;
        arguments.accumulator_count = grouping->accumulator_count;
        arguments.cached_groups = source.cached_groups =
            MIN(GENERIC_CACHE_WORDS / MAX(grouping->accumulator_count, 1), GENERIC_CACHE_SLOTS);
    }
    source.shares_tiles = !pass_keeps_order(pass);
    void *memory = place_assembly(query, &assembly, &arguments);
    launch_pass(pass, &source, kernel, &arguments.launch, outcome);
    query_free(query, memory);
    query->statistics.passes_interpreted++;
    return true;
}

static void run_compiled(const Pass *pass, const KernelSource *source, Kernel kernel, Outcome *outcome)
{
    Arguments arguments;
    if (source->word_count > MAX_KERNEL_WORDS)
        arguments.words[0] =
            (i64)gpu_place_bytes(pass->graph->query, source->words, source->word_count * sizeof(i64));
    else if (source->word_count)
        memcpy(arguments.words, source->words, source->word_count * sizeof(i64));
    launch_pass(pass, source, kernel, &arguments.launch, outcome);
}

/* Returns false if the generic kernel ran instead, which leaves out no tile. */
static bool run_own_kernel(const Pass *pass, bool is_for_odd_tiles, Outcome *outcome)
{
    Query *query = pass->graph->query;
    KernelSource source = kernel_describe(pass, is_for_odd_tiles, query_card(query)->cache_bytes);
    Kernel kernel;
    if (query->budget.may_wait_for_compiler || !kernel_try(query, &source, &kernel)) {
        if (!query->budget.may_wait_for_compiler && interpret(pass, outcome))
            return false;
        kernel = kernel_get(query, &source);
    }
    run_compiled(pass, &source, kernel, outcome);
    return true;
}

/* By segment, whether any column has an odd chunk there. NULL if none has. */
static const bool *find_odd_segments(const Pass *pass)
{
    bool *is_odd = NULL;
    for (u32 i = 0; i < pass->column_count; i++) {
        const ColumnView *view = pass->columns[i]->view;
        if (view->odd_count && !is_odd)
            is_odd = NEW(pass->graph->query, bool, view->segment_count);
        for (u32 k = 0; k < view->odd_count; k++)
            is_odd[view->odd_segments[k]] = true;
    }
    return is_odd;
}

static void run_odd_tiles(const Pass *pass, Outcome *outcome)
{
    Query *query = pass->graph->query;
    const bool *is_odd = find_odd_segments(pass);
    TileRef *tiles = NULL;
    u64 count = 0, end = pass->first_tile + pass->tile_count;
    for (u64 segment = 0, first = 0; is_odd && first < end; segment++) {
        u32 rows = pass->table->segments[segment].listing.rows;
        for (u32 tile = 0; is_odd[segment] && tile < tiles_for(rows); tile++)
            if (first + tile >= pass->first_tile && first + tile < end)
                PUSH(query, tiles, count, tile_ref(segment, tile, rows));
        first += tiles_for(rows);
    }
    if (count == 0)
        return;
    PlacedTable listed = {.masks = pass->placed->masks,
                          .tiles = gpu_place_bytes(query, tiles, count * sizeof *tiles)};
    Pass odd = *pass;
    odd.placed = &listed;
    odd.first_tile = 0;
    odd.tile_count = count;
    run_own_kernel(&odd, true, outcome);
    query_free(query, (void *)listed.tiles);
}

bool pass_wants_own_kernel(const Pass *pass)
{
    bool has_few_rows = !pass->table && pass->rows <= FEW_ROWS;
    return !pass->graph->query->request->header.only_interprets &&
           pass->node_count <= (has_few_rows ? MAX_NODES_FOR_FEW_ROWS : MAX_KERNEL_NODES);
}

void gpu_run(Query *query, const Pass *pass, Outcome *outcome)
{
    if (!pass_wants_own_kernel(pass) && interpret(pass, outcome))
        return;
    if (pass->node_count > MAX_KERNEL_NODES)
        query_decline(query, DECLINE_MEMORY, "a pipeline has over %d operations, too many for a kernel",
                      MAX_KERNEL_NODES);
    if (run_own_kernel(pass, false, outcome) && !outcome->stop)
        run_odd_tiles(pass, outcome);
}
