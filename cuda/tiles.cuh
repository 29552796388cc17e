/* A warp scans one tile at a time. Each lane holds a mask of its 32 slots, which filters narrow. */
#ifndef STRATA_CUDA_TILES_CUH
#define STRATA_CUDA_TILES_CUH

#include "cuda/worker.cuh"

struct Tile {
    u32 segment;
    u32 index; /* in the segment */
    u32 rows;
    u32 turn; /* among the warps that share the tile */
    u32 turns;

    /* For a pass that scans no table. */
    __forceinline__ Tile() : segment(0), index(0), rows(0), turn(0), turns(1)
    {
    }

    __forceinline__ Tile(const Launch &launch, u64 task)
    {
        const TileRef *ref = launch.tiles + (task >> launch.sharing_bits);
        segment = __ldg(&ref->segment);
        index = __ldg(&ref->tile);
        rows = __ldg(&ref->rows);
        turns = 1U << launch.sharing_bits;
        turn = (u32)task & (turns - 1);
    }

    __forceinline__ u32 mask_in(const u32 *plane) const
    {
        return __ldg(plane_tile(plane, 1, index) + own_lane());
    }

    __forceinline__ u32 visible(const Launch &launch) const
    {
        const u32 *mask = launch.masks[segment];
        return mask_of_first(rows, own_lane()) & (mask ? mask_in(mask) : ~0U);
    }
};

/* Afterwards each lane holds a slot, with one bit for each lane that it was set in. */
PORTABLE u32 transpose_masks(u32 mask)
{
    u32 low_halves = 0xffff;
#pragma unroll
    for (u32 half = 16; half; half /= 2, low_halves ^= low_halves << half) {
        u32 other = __shfl_xor_sync(WHOLE_WARP, mask, half);
        mask = own_lane() & half ? (mask & ~low_halves) | (other >> half & low_halves)
                                 : (mask & low_halves) | (other << half & ~low_halves);
    }
    return mask;
}

/* The rows that passed, in order and with no gaps: every lane has work, and clustered keys stay together. */
struct RowList {
    u16 *rows; /* the warp's own TILE_ROWS, in shared memory */
    u32 count;

    __forceinline__ RowList(u16 *memory, u32 mask) : rows(memory), count(TILE_ROWS)
    {
        if (__all_sync(WHOLE_WARP, mask == ~0U))
            return;
        u32 lanes = transpose_masks(mask), own = __popc(lanes), through = own;
#pragma unroll
        for (u32 distance = 1; distance < TILE_LANES; distance *= 2) {
            u32 before = __shfl_up_sync(WHOLE_WARP, through, distance);
            through += own_lane() >= distance ? before : 0;
        }
        count = __shfl_sync(WHOLE_WARP, through, TILE_LANES - 1);
        __syncwarp();
        for (u32 at = through; lanes;) {
            u32 last = 31 - __clz(lanes);
            rows[--at] = (u16)(own_lane() * TILE_LANES + last);
            lanes ^= 1U << last;
        }
        __syncwarp();
    }

    __forceinline__ u32 operator[](u32 at) const
    {
        return count == TILE_ROWS ? at : at < count ? rows[at] : 0;
    }
};

#endif
