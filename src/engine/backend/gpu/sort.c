/*
 * A radix sort pays for every digit, though the first few often tell nearly all rows apart. So a sample says
 * how many leading bits leave only short runs of ties, the radix sort takes those, and comparisons finish.
 */
#include "engine/backend/gpu/sort.h"

#include <math.h>
#include <stdlib.h>

#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/primitive_kernels.h"
#include "engine/backend/gpu/primitives.h"
#include "engine/runtime/clock.h"

#define MOST_ROWS_SORTED_BY_COUNTING 4096

/* Blocks that run together then write side by side, so that the cache sees whole lines. */
#define TILES_PER_SHARE 2

/* Of sqrt(rows) / 2 sampled rows, one in expectation ties for every eight rows in the average row's run. */
#define TOLERATED_TIES 1
#define ROUNDS_THAT_TIES_COST 2

/* The digits of a word that begin among the key's first `leading_bits`, where each word counts as 64. */
static u32 rounds_in_word(const SortInput *input, u32 word, u32 leading_bits)
{
    u32 start = 64 * (word + 1) - input->bits[word];
    return leading_bits > start ? howmany(MIN(leading_bits - start, input->bits[word]), SORT_DIGIT_BITS) : 0;
}

static u32 rounds_for(const SortInput *input, u32 leading_bits)
{
    u32 rounds = 0;
    for (u32 word = 0; word < input->word_count; word++)
        rounds += rounds_in_word(input, word, leading_bits);
    return rounds;
}

static int most_first(const void *left, const void *right)
{
    return (int)*(const u32 *)right - (int)*(const u32 *)left;
}

/* The sample is drawn afresh each time, so no order of the rows can keep a long run out of it. */
static u32 bits_that_separate(Query *query, const SortInput *input)
{
    u64 count = (u64)sqrt((double)input->count) / 2;
    u32 *placed = query_allocate(query, count * sizeof(u32), WHOLE_QUERY), *shared = NEW(query, u32, count);
    primitive_launch_up_to(query, SAMPLE_TIES, howmany(count, PRIMITIVE_WARPS),
                           (PrimitiveLaunch){input->count, count, .new_positions = placed,
                                             .words = input->words, .word_count = input->word_count,
                                             .setting = (u32)(u64)(clock_ms() * 1e6)});
    gpu_download(query, shared, placed, count * sizeof(u32));
    query_free(query, placed);
    qsort(shared, count, sizeof *shared, most_first);
    return MAX(shared[TOLERATED_TIES], 64 - input->bits[0]) + 1;
}

static u32 choose_leading_bits(Query *query, const SortInput *input)
{
    u32 all = 64 * input->word_count, rounds = rounds_for(input, all);
    if (rounds <= howmany(bits_for(input->count), SORT_DIGIT_BITS) + ROUNDS_THAT_TIES_COST)
        return all;
    u32 leading = bits_that_separate(query, input);
    return rounds_for(input, leading) + ROUNDS_THAT_TIES_COST < rounds ? leading : all;
}

typedef struct RadixSort {
    const SortInput *input;
    u32 leading_bits;
    bool leaves_ties;
    PrimitiveLaunch round; /* its `from` and `positions` are the keys and positions so far */
    u64 blocks;
    u64 *share_totals;
    u64 *spare_keys;
    u64 *second_spare_keys; /* if the words after the first must stay as they are */
    u32 *other_positions;
} RadixSort;

static void take_new_positions(RadixSort *sort)
{
    u32 *written = sort->round.new_positions;
    sort->round.new_positions = sort->other_positions;
    sort->round.positions = sort->other_positions = written;
}

/* Digits are counted from the word's top, so the lowest may overlap the one above it. */
static void sort_by_word(Query *query, RadixSort *sort, u32 number)
{
    PrimitiveLaunch *round = &sort->round;
    u64 *word = sort->input->words + number * round->count;
    u64 *second = number > 0 && sort->second_spare_keys ? sort->second_spare_keys : word;
    round->from = round->positions ? sort->spare_keys : word;
    if (round->positions)
        gpu_gather(query, sort->spare_keys, word, round->positions, round->count, sizeof *word);
    for (u32 left = rounds_in_word(sort->input, number, sort->leading_bits); left > 0; left--) {
        bool keys_are_needed = left > 1 || (number == 0 && sort->leaves_ties);
        round->to = !keys_are_needed ? NULL : round->from == sort->spare_keys ? second : sort->spare_keys;
        round->setting = MAX((int)sort->input->bits[number] - (int)left * SORT_DIGIT_BITS, 0);
        primitive_launch(query, primitive_kernel(query, COUNT_DIGITS), sort->blocks, *round);
        gpu_start_prefix_sum(query, round->totals, SORT_DIGITS * sort->blocks, sort->share_totals);
        primitive_launch(query, primitive_kernel(query, MOVE_BY_DIGIT), sort->blocks, *round);
        round->from = round->to;
        take_new_positions(sort);
    }
}

/* Rows that the last round told apart must not count as tied, so this is where its lowest digit ends. */
static u32 bits_in_order(const RadixSort *sort, u32 last_word)
{
    u32 bits = sort->input->bits[last_word];
    u32 taken = rounds_in_word(sort->input, last_word, sort->leading_bits) * SORT_DIGIT_BITS;
    return 64 * (last_word + 1) - (bits - MIN(taken, bits));
}

static void radix_sort_on_card(Query *query, const SortInput *input, u32 *positions)
{
    u64 count = input->count;
    RadixSort sort = {input, choose_leading_bits(query, input),
                      .round = {count, TILES_PER_SHARE * SORT_TILE, .words = input->words,
                                .word_count = input->word_count}};
    u32 words = input->word_count;
    while (rounds_in_word(input, words - 1, sort.leading_bits) == 0)
        words--;
    sort.leaves_ties = sort.leading_bits < 64 * input->word_count;
    sort.blocks = howmany(count, sort.round.per_block);
    sort.round.totals = query_allocate_anywhere(query, SORT_DIGITS * sort.blocks * sizeof(u64), WHOLE_QUERY);
    sort.share_totals = gpu_allocate_share_totals(query);
    u64 spare_count = sort.leaves_ties && words > 1 ? 2 * count : count;
    sort.spare_keys =
        query_allocate_anywhere(query, spare_count * sizeof(u64) + count * sizeof(u32), WHOLE_QUERY);
    sort.second_spare_keys = spare_count > count ? sort.spare_keys + count : NULL;
    u32 *spare = (u32 *)(sort.spare_keys + spare_count);
    bool is_odd = (rounds_for(input, sort.leading_bits) + sort.leaves_ties) % 2;
    sort.round.new_positions = is_odd ? positions : spare;
    sort.other_positions = is_odd ? spare : positions;

    for (u32 number = words; number-- > 0;)
        sort_by_word(query, &sort, number);
    if (sort.leaves_ties) {
        sort.round.setting = bits_in_order(&sort, words - 1);
        primitive_launch(query, primitive_kernel(query, BREAK_TIES), howmany(count, PRIMITIVE_THREADS),
                         sort.round);
        take_new_positions(&sort);
    }
    assert(sort.round.positions == positions);
    query_free(query, sort.spare_keys);
    query_free(query, sort.share_totals);
    query_free(query, sort.round.totals);
}

void gpu_sort(Query *query, const SortInput *input, u32 *positions)
{
    if (input->count > MOST_ROWS_SORTED_BY_COUNTING)
        radix_sort_on_card(query, input, positions);
    else
        primitive_launch_up_to(query, SORT_BY_COUNTING, howmany(input->count, PRIMITIVE_WARPS),
                               (PrimitiveLaunch){input->count, .new_positions = positions,
                                                 .words = input->words, .word_count = input->word_count});
}
