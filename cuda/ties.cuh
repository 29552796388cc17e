/* The parts of sorting that compare whole keys: a row's place is the number of rows that come before it. */
#ifndef STRATA_CUDA_TIES_CUH
#define STRATA_CUDA_TIES_CUH

#include "cuda/primitive.h"
#include "cuda/worker.cuh"

struct Comparison {
    u32 shared_bits; /* leading ones, at 64 to a word */
    bool is_less;    /* the first row; of equal ones, the earlier is */
};

PORTABLE Comparison compare_words(u32 word, u64 first, u64 second)
{
    return {64 * word + __clzll(first ^ second), first < second};
}

PORTABLE Comparison compare_rows(const PrimitiveLaunch &launch, u32 from_word, u32 first, u32 second)
{
    for (u32 word = from_word; word < launch.word_count; word++) {
        const u64 *words = launch.words + word * launch.count;
        u64 of_first = __ldg(words + first), of_second = __ldg(words + second);
        if (of_first != of_second)
            return compare_words(word, of_first, of_second);
    }
    return {64 * launch.word_count, first < second};
}

/* For a few rows. A warp takes one. */
PORTABLE void sort_by_counting(const PrimitiveLaunch &launch)
{
    for (u32 row = (u32)own_warp(); row < launch.count; row += (u32)warp_count()) {
        u64 before = 0;
        for (u32 other = own_lane(); other < launch.count; other += TILE_LANES)
            before += other != row && compare_rows(launch, 0, other, row).is_less;
        before = warp_reduce(ACCUMULATE_ADD, before);
        if (own_lane() == 0)
            launch.new_positions[before] = row;
    }
}

PORTABLE u32 sampled_row(const PrimitiveLaunch &launch, u32 number)
{
    return (u32)((hash_mix(launch.setting, number) >> 32) * launch.count >> 32);
}

/*
 * Draws `per_block` rows, with `setting` for a seed. For each, `new_positions` gets the most bits that it
 * shares with one drawn before it.
 */
PORTABLE void sample_ties(const PrimitiveLaunch &launch)
{
    for (u32 number = (u32)own_warp(); number < launch.per_block; number += (u32)warp_count()) {
        u32 row = sampled_row(launch, number), most = 0;
        for (u32 earlier = own_lane(); earlier < number; earlier += TILE_LANES) {
            u32 other = sampled_row(launch, earlier);
            u32 shared = other == row ? 0 : compare_rows(launch, 0, other, row).shared_bits;
            most = shared > most ? shared : most;
        }
        most = (u32)warp_reduce(ACCUMULATE_MAX, most);
        if (own_lane() == 0)
            launch.new_positions[number] = most;
    }
}

/* `positions` are in the order of the first `setting` bits, and so is `from`, which has the first word. */
PORTABLE void break_ties(const PrimitiveLaunch &launch)
{
    const u64 *leading = (const u64 *)launch.from;
    u32 own = blockIdx.x * PRIMITIVE_THREADS + threadIdx.x, place = own;
    if (own >= launch.count)
        return;
    u32 row = __ldg(launch.positions + own);
    u64 word = __ldg(leading + own);
#pragma unroll
    for (int step = -1; step <= 1; step += 2) {
        for (u32 other = own + step; other < launch.count; other += step) {
            u64 other_word = __ldg(leading + other);
            Comparison found = other_word != word
                                   ? compare_words(0, other_word, word)
                                   : compare_rows(launch, 1, __ldg(launch.positions + other), row);
            if (found.shared_bits < launch.setting)
                break;
            place += step < 0 ? found.is_less - 1 : found.is_less;
        }
    }
    launch.new_positions[place] = row;
}

#endif
