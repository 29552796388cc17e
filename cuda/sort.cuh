/*
 * A radix sort, least significant digit first. For each digit, every block counts its share of the keys; a
 * prefix sum of the counts says where they go; and the block moves them there a tile at a time, in order.
 */
#ifndef STRATA_CUDA_SORT_CUH
#define STRATA_CUDA_SORT_CUH

#include "cuda/prefix_sum.cuh"

static_assert(SORT_DIGITS == PRIMITIVE_THREADS, "each thread looks after one digit");

PORTABLE u32 sort_digit(const PrimitiveLaunch &launch, u64 key)
{
    return (u32)(key >> launch.setting) % SORT_DIGITS;
}

PORTABLE void count_digits(const PrimitiveLaunch &launch)
{
    __shared__ u32 counts[SORT_DIGITS];
    const u64 *keys = (const u64 *)launch.from;
    counts[threadIdx.x] = 0;
    __syncthreads();
    u32 end = (u32)share_end(launch);
    for (u32 first = (u32)share_start(launch) + threadIdx.x; first < end; first += SORT_TILE) {
        u64 own[SORT_TILE / PRIMITIVE_THREADS];
#pragma unroll
        for (u32 k = 0, i = first; k < SORT_TILE / PRIMITIVE_THREADS; k++, i += PRIMITIVE_THREADS)
            own[k] = i < end ? __ldg(keys + i) : 0;
#pragma unroll
        for (u32 k = 0, i = first; k < SORT_TILE / PRIMITIVE_THREADS; k++, i += PRIMITIVE_THREADS)
            if (i < end)
                atomicAdd(&counts[sort_digit(launch, own[k])], 1U);
    }
    __syncthreads();
    launch.totals[threadIdx.x * gridDim.x + blockIdx.x] = counts[threadIdx.x];
}

PORTABLE u32 lanes_with_digit(u32 digit)
{
    u32 lanes = WHOLE_WARP;
#pragma unroll
    for (u32 bit = 0; bit < SORT_DIGIT_BITS; bit++) {
        bool is_set = digit >> bit & 1;
        lanes &= __ballot_sync(WHOLE_WARP, is_set) ^ (is_set ? 0 : WHOLE_WARP);
    }
    return lanes;
}

/* A tile is put in order in shared memory first, so that neighbouring threads write neighbouring words. */
struct SortTile {
    static constexpr u32 each = SORT_TILE / PRIMITIVE_THREADS;
    u64 keys[SORT_TILE];
    u32 positions[SORT_TILE];
    u32 starts[PRIMITIVE_WARPS][SORT_DIGITS]; /* first counts, then places in the tile */
    u32 moves[SORT_DIGITS];                   /* from a place in the tile to one in the output */

    /* How many earlier keys of this warp have the digit. */
    __forceinline__ u32 rank_in_warp(u32 digit)
    {
        u32 *count = &starts[threadIdx.x / TILE_LANES][digit];
        u32 lanes = lanes_with_digit(digit), rank = *count + __popc(lanes & ((1U << own_lane()) - 1));
        __syncwarp();
        if (lanes >> own_lane() == 1)
            *count = rank + 1;
        __syncwarp();
        return rank;
    }

    /* `next` is where the thread's digit goes on in the output. */
    __forceinline__ void counts_to_starts(u32 &next)
    {
        u32 count = 0, all = 0;
#pragma unroll
        for (u32 warp = 0; warp < PRIMITIVE_WARPS; warp++)
            count += starts[warp][threadIdx.x];
        u32 through = warp_running_sum(count), start = sum_of_warps_before(through, all) + through - count;
        moves[threadIdx.x] = next - start;
        next += count;
#pragma unroll
        for (u32 warp = 0; warp < PRIMITIVE_WARPS; warp++) {
            u32 own = starts[warp][threadIdx.x];
            starts[warp][threadIdx.x] = start;
            start += own;
        }
    }
};

/* Keys past the end are all ones, so they stay last and are not written. With no `to`, no key is. */
PORTABLE void move_by_digit(const PrimitiveLaunch &launch)
{
    __shared__ SortTile shared;
    u32 next = (u32)launch.totals[threadIdx.x * gridDim.x + blockIdx.x], end = (u32)share_end(launch);
    u32 warp = threadIdx.x / TILE_LANES;
    for (u32 tile = (u32)share_start(launch); tile < end; tile += SORT_TILE) {
        u32 first = tile + warp * TILE_LANES * SortTile::each + own_lane();
        u64 keys[SortTile::each];
        u32 positions[SortTile::each], ranks[SortTile::each];
#pragma unroll
        for (u32 k = 0, i = first; k < SortTile::each; k++, i += TILE_LANES) {
            keys[k] = i < end ? __ldg((const u64 *)launch.from + i) : ~0ULL;
            positions[k] = i < end && launch.positions ? __ldg(launch.positions + i) : i;
        }
        for (u32 digit = own_lane(); digit < SORT_DIGITS; digit += TILE_LANES)
            shared.starts[warp][digit] = 0;
        __syncwarp();
#pragma unroll
        for (u32 k = 0; k < SortTile::each; k++)
            ranks[k] = shared.rank_in_warp(sort_digit(launch, keys[k]));
        __syncthreads();
        shared.counts_to_starts(next);
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < SortTile::each; k++) {
            u32 place = shared.starts[warp][sort_digit(launch, keys[k])] + ranks[k];
            shared.keys[place] = keys[k];
            shared.positions[place] = positions[k];
        }
        __syncthreads();
#pragma unroll
        for (u32 k = 0, place = threadIdx.x; k < SortTile::each; k++, place += PRIMITIVE_THREADS) {
            if (place >= end - tile)
                break;
            u64 key = shared.keys[place];
            u32 to = place + shared.moves[sort_digit(launch, key)];
            launch.new_positions[to] = shared.positions[place];
            if (launch.to)
                ((u64 *)launch.to)[to] = key;
        }
    }
}

#endif
