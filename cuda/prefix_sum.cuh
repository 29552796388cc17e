/* A prefix sum in two kernels: each block totals its share, and then sums it from the totals before it. */
#ifndef STRATA_CUDA_PREFIX_SUM_CUH
#define STRATA_CUDA_PREFIX_SUM_CUH

#include "cuda/primitive.h"
#include "cuda/worker.cuh"

PORTABLE u64 share_start(const PrimitiveLaunch &launch)
{
    return blockIdx.x * launch.per_block;
}

PORTABLE u64 share_end(const PrimitiveLaunch &launch)
{
    u64 end = share_start(launch) + launch.per_block;
    return end < launch.count ? end : launch.count;
}

/* Up to and with this lane's. */
template <class Number> PORTABLE Number warp_running_sum(Number value)
{
#pragma unroll
    for (u32 distance = 1; distance < TILE_LANES; distance *= 2) {
        Number before = __shfl_up_sync(WHOLE_WARP, value, distance);
        value += own_lane() >= distance ? before : 0;
    }
    return value;
}

/* Given each warp's total in its last lane, returns the sum of the warps before. The whole block calls it. */
template <class Number> PORTABLE Number sum_of_warps_before(Number own, Number &total)
{
    __shared__ Number by_warp[PRIMITIVE_WARPS];
    __syncthreads();
    if (own_lane() == TILE_LANES - 1)
        by_warp[threadIdx.x / TILE_LANES] = own;
    __syncthreads();
    Number before = total = 0;
#pragma unroll
    for (u32 warp = 0; warp < PRIMITIVE_WARPS; warp++) {
        before += warp < threadIdx.x / TILE_LANES ? by_warp[warp] : 0;
        total += by_warp[warp];
    }
    return before;
}

PORTABLE u64 block_total(const u64 *numbers, u64 first, u64 end)
{
    u64 own = 0, total = 0;
#pragma unroll 8
    for (u64 i = first + threadIdx.x; i < end; i += PRIMITIVE_THREADS)
        own += numbers[i];
    sum_of_warps_before(warp_reduce(ACCUMULATE_ADD, own), total);
    return total;
}

PORTABLE void total_shares(const PrimitiveLaunch &launch)
{
    u64 total = block_total((const u64 *)launch.to, share_start(launch), share_end(launch));
    if (threadIdx.x == 0)
        launch.totals[blockIdx.x] = total;
}

PORTABLE void sum_shares(const PrimitiveLaunch &launch)
{
    constexpr u32 each = SUM_TILE / PRIMITIVE_THREADS;
    u64 *numbers = (u64 *)launch.to, end = share_end(launch);
    u64 carried = block_total(launch.totals, 0, blockIdx.x);
    for (u64 tile = share_start(launch); tile < end; tile += SUM_TILE) {
        u64 first = tile + threadIdx.x / TILE_LANES * TILE_LANES * each + own_lane();
        u64 own[each], in_warp = 0, in_tile = 0;
#pragma unroll
        for (u32 k = 0; k < each; k++)
            own[k] = first + k * TILE_LANES < end ? numbers[first + k * TILE_LANES] : 0;
#pragma unroll
        for (u32 k = 0; k < each; k++) {
            u64 through = warp_running_sum(own[k]);
            own[k] = in_warp + through - own[k];
            in_warp += __shfl_sync(WHOLE_WARP, through, TILE_LANES - 1);
        }
        u64 before = carried + sum_of_warps_before(in_warp, in_tile);
#pragma unroll
        for (u32 k = 0; k < each; k++)
            if (first + k * TILE_LANES < end)
                numbers[first + k * TILE_LANES] = before + own[k];
        carried += in_tile;
    }
}

#endif
