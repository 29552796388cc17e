/*
 * Scattered atomics are five times slower past the L2 cache. So an array of small sums that does not fit it
 * gets a second array, of a few bits for each word, that does. A sum is always its word plus its field.
 */
#ifndef STRATA_CUDA_NARROW_SUMS_CUH
#define STRATA_CUDA_NARROW_SUMS_CUH

#include "cuda/groups.cuh"
#include "cuda/primitive.h"

/* Where a field wraps and carries into its neighbours, the words make up for it. */
template <u32 BITS> PORTABLE void add_narrow(u32 *fields, u64 *words, u64 word_count, u32 word, u32 value)
{
    constexpr u32 most = ~0U >> (32 - BITS);
    u32 shift = word * BITS % 32, before = atomicAdd(fields + word / (32 / BITS), value << shift);
    if (value <= most - (before >> shift & most))
        return;
    u32 after = before + (value << shift);
    for (; shift < 32 && word < word_count; shift += BITS, word++, value = 0)
        merge_word(ACCUMULATE_ADD, words + word,
                   (u64)value + (before >> shift & most) - (after >> shift & most));
}

/* The whole warp calls `add`. The values of its 32 rows together fit BITS. */
template <class Row, u32 BITS> struct NarrowGroups {
    __forceinline__ void add(const Launch &launch, u32 entry, Row row)
    {
        if (!combine_runs(entry, row))
            return;
        if (!launch.narrow_sums) {
            merge_row(launch.groups, entry, row);
            return;
        }
#pragma unroll
        for (u32 k = 0; k < Row::width; k++)
            if (row.words[k])
                add_narrow<BITS>(launch.narrow_sums, launch.groups.entries,
                                 launch.groups.capacity * Row::width, entry * Row::width + k,
                                 (u32)row.words[k]);
    }

    __forceinline__ void finish(const GroupTable &)
    {
    }
};

/* Adds `count` fields of `setting` bits to their words. */
PORTABLE void widen_sums(const PrimitiveLaunch &launch)
{
    for (u64 word = own_warp() * TILE_LANES + own_lane(); word < launch.count;
         word += warp_count() * TILE_LANES) {
        u64 bit = word * launch.setting;
        u64 field = __ldg((const u32 *)launch.from + bit / 32) >> bit % 32 & low_bits(launch.setting);
        merge_word(ACCUMULATE_ADD, (u64 *)launch.to + word, field);
    }
}

#endif
