#include "engine/backend/gpu/primitives.h"

#include "cuda/primitive.h"
#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/kernels.h"
#include "engine/backend/gpu/stream.h"

#define MOST_ROWS_SORTED_BY_COUNTING 4096
#define MIN_TILES_PER_SHARE 2
#define BLOCK_WARPS (PRIMITIVE_THREADS / TILE_LANES)

/* X(name, its header in cuda/, its function there) */
#define PRIMITIVES(X)                                                                                        \
    X(TOTAL_SHARES, prefix_sum, total_shares)                                                                \
    X(SUM_SHARES, prefix_sum, sum_shares)                                                                    \
    X(COUNT_DIGITS, sort, count_digits)                                                                      \
    X(MOVE_BY_DIGIT, sort, move_by_digit)                                                                    \
    X(SORT_BY_COUNTING, sort, sort_by_counting)                                                              \
    X(GATHER_ROWS, gather, gather_rows)                                                                      \
    X(GATHER_TEXTS, gather, gather_texts)                                                                    \
    X(MAKE_PLANES, planes, make_planes)

#define NAME(name, header, function) name,
typedef enum Primitive {
    PRIMITIVES(NAME) PRIMITIVE_COUNT
} Primitive;

#define SOURCE(name, header, function)                                                                       \
    "#include \"cuda/" #header ".cuh\"\nextern \"C\" __global__ void __launch_bounds__(PRIMITIVE_THREADS)\n" \
    "run_pass(const __grid_constant__ PrimitiveLaunch launch)\n{\n" #function "(launch);\n}\n",

static KernelSource source_of(Primitive primitive)
{
    static const char *const texts[] = {PRIMITIVES(SOURCE)};
    return kernel_of_text(texts[primitive], PRIMITIVE_THREADS);
}

void gpu_prepare_primitives(Card *card, Query *query)
{
    for (Primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++) {
        KernelSource source = source_of(primitive);
        kernel_prepare(card, query, &source);
    }
}

static Kernel kernel_of(Query *query, Primitive primitive)
{
    KernelSource source = source_of(primitive);
    return kernel_get(query, &source);
}

static u64 resident_blocks(const Query *query, Kernel kernel)
{
    return (u64)MAX(kernel.blocks_per_multiprocessor, 1) * query_card(query)->multiprocessors;
}

static void launch(Query *query, Kernel kernel, u64 blocks, PrimitiveLaunch argument)
{
    REQUIRE(query, cuLaunchKernel, kernel.function, (u32)blocks, 1, 1, PRIMITIVE_THREADS, 1, 1, 0,
            stream_use(query), (void *[]){&argument}, NULL);
}

/* For a kernel that goes round until its work is done. */
static void launch_up_to(Query *query, Primitive primitive, u64 blocks, PrimitiveLaunch argument)
{
    if (blocks == 0)
        return;
    Kernel kernel = kernel_of(query, primitive);
    launch(query, kernel, MIN(blocks, resident_blocks(query, kernel)), argument);
}

/* A pair of kernels that give each block the same share, of whole tiles. */
typedef struct SharedWork {
    Kernel first;
    Kernel second;
    u64 blocks;
    PrimitiveLaunch argument;
} SharedWork;

static SharedWork share_out(Query *query, Primitive first, Primitive second, u64 count, u64 tile)
{
    SharedWork work = {kernel_of(query, first), kernel_of(query, second), .argument.count = count};
    u64 tiles = howmany(howmany(count, tile), resident_blocks(query, work.second));
    work.argument.per_block = MAX(tiles, MIN_TILES_PER_SHARE) * tile;
    work.blocks = howmany(count, work.argument.per_block);
    return work;
}

/* The caller frees its totals. */
static SharedWork plan_prefix_sum(Query *query, u64 *numbers, u64 count)
{
    SharedWork sum = share_out(query, TOTAL_SHARES, SUM_SHARES, count, SUM_TILE);
    sum.argument.to = numbers;
    sum.argument.totals = query_allocate(query, sum.blocks * sizeof(u64), WHOLE_QUERY);
    return sum;
}

static void run_prefix_sum(Query *query, const SharedWork *sum)
{
    if (sum->blocks > 1)
        launch(query, sum->first, sum->blocks, sum->argument);
    launch(query, sum->second, sum->blocks, sum->argument);
}

void gpu_prefix_sum(Query *query, u64 *numbers, u64 count)
{
    SharedWork sum = plan_prefix_sum(query, numbers, count);
    run_prefix_sum(query, &sum);
    query_free(query, sum.argument.totals);
}

void gpu_gather(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride)
{
    launch_up_to(query, GATHER_ROWS, howmany(count, SORT_TILE),
                 (PrimitiveLaunch){count, .from = from, .to = to, .positions = positions, .setting = stride});
}

typedef struct RadixSort {
    SharedWork digits;
    SharedWork sum;
    u64 *spare_keys;
    u32 *next_positions;
    u32 *spare_positions;
} RadixSort;

/* Sorts the positions so far by one word, which it overwrites. */
static void sort_by_word(Query *query, RadixSort *sort, u64 *word, u32 bits)
{
    PrimitiveLaunch *argument = &sort->digits.argument;
    u64 *keys[] = {word, sort->spare_keys};
    u32 turn = argument->positions != NULL;
    if (argument->positions)
        gpu_gather(query, keys[turn], word, argument->positions, argument->count, sizeof *word);
    for (u32 shift = 0; shift < bits; shift += SORT_DIGIT_BITS, turn = !turn) {
        argument->from = keys[turn];
        argument->to = shift + SORT_DIGIT_BITS < bits ? keys[!turn] : NULL;
        argument->setting = shift;
        argument->new_positions = sort->next_positions;
        launch(query, sort->digits.first, sort->digits.blocks, *argument);
        run_prefix_sum(query, &sort->sum);
        launch(query, sort->digits.second, sort->digits.blocks, *argument);
        argument->positions = sort->next_positions;
        sort->next_positions = sort->spare_positions;
        sort->spare_positions = argument->new_positions;
    }
}

static void radix_sort_on_card(Query *query, const SortInput *input, u32 *positions)
{
    u32 rounds = 0;
    for (u32 i = 0; i < input->word_count; i++)
        rounds += howmany(input->bits[i], SORT_DIGIT_BITS);
    RadixSort sort = {share_out(query, COUNT_DIGITS, MOVE_BY_DIGIT, input->count, SORT_TILE)};
    u64 count_count = SORT_DIGITS * sort.digits.blocks;
    u64 *counts = sort.digits.argument.totals = query_allocate(query, count_count * sizeof(u64), WHOLE_QUERY);
    sort.sum = plan_prefix_sum(query, counts, count_count);
    sort.spare_keys = query_allocate_anywhere(query, input->count * (sizeof(u64) + sizeof(u32)), WHOLE_QUERY);
    u32 *spare = (u32 *)(sort.spare_keys + input->count);
    sort.next_positions = rounds % 2 ? positions : spare;
    sort.spare_positions = rounds % 2 ? spare : positions;
    for (u32 i = input->word_count; i-- > 0;)
        sort_by_word(query, &sort, input->words + i * input->count, input->bits[i]);
    assert(sort.digits.argument.positions == positions);
    query_free(query, sort.spare_keys);
    query_free(query, sort.sum.argument.totals);
    query_free(query, counts);
}

void gpu_sort(Query *query, const SortInput *input, u32 *positions)
{
    if (input->count > MOST_ROWS_SORTED_BY_COUNTING)
        radix_sort_on_card(query, input, positions);
    else
        launch_up_to(query, SORT_BY_COUNTING, howmany(input->count, BLOCK_WARPS),
                     (PrimitiveLaunch){input->count, .from = input->words, .new_positions = positions,
                                       .setting = input->word_count});
}

void gpu_fetch_texts(Query *query, Text *texts, u64 count)
{
    u64 size = 0;
    TextCopy *copies = NEW(query, TextCopy, count);
    for (u64 i = 0; i < count; size += text_size(texts[i++]))
        copies[i] = (TextCopy){texts[i], size};
    char *bytes = NEW(query, char, size + TEXT_PADDING);
    for (u64 i = 0; i < count; i++)
        texts[i] = text_make(bytes + copies[i].offset, text_size(texts[i]));
    if (size == 0)
        return;
    TextCopy *placed = query_allocate_anywhere(query, count * sizeof *copies + size, WHOLE_QUERY);
    bool is_spilled = query_is_on_host(query, placed);
    if (is_spilled)
        memcpy(placed, copies, count * sizeof *copies);
    else
        gpu_upload(query, placed, copies, count * sizeof *copies);
    launch_up_to(query, GATHER_TEXTS, howmany(count, BLOCK_WARPS),
                 (PrimitiveLaunch){count, .from = placed, .to = placed + count});
    gpu_download(query, bytes, placed + count, is_spilled ? 0 : size);
    if (is_spilled)
        memcpy(bytes, placed + count, size);
    query_free(query, placed);
}

void gpu_make_planes(Query *query, const void *jobs, u64 count, bool profiled)
{
    launch_up_to(query, MAKE_PLANES, count * SEGMENT_TILES / BLOCK_WARPS,
                 (PrimitiveLaunch){count, .from = jobs, .setting = profiled});
}
