/* Copies rows and texts from where they lie to one place. */
#ifndef STRATA_CUDA_GATHER_CUH
#define STRATA_CUDA_GATHER_CUH

#include "cuda/primitive.h"
#include "cuda/worker.cuh"

struct alignas(16) TwoWords {
    u64 words[2];
};

/* Neighbouring threads take neighbouring units, so that writes are whole lines. */
template <class Unit> PORTABLE void gather_units(const PrimitiveLaunch &launch)
{
    u32 units = launch.setting / sizeof(Unit);
    for (u64 first = (u64)blockIdx.x * SORT_TILE; first < launch.count; first += (u64)gridDim.x * SORT_TILE) {
        u32 rows = launch.count - first < SORT_TILE ? (u32)(launch.count - first) : SORT_TILE;
        Unit *__restrict__ to = (Unit *)launch.to + first * units;
        const Unit *__restrict__ from = (const Unit *)launch.from;
#pragma unroll 4
        for (u32 i = threadIdx.x; i < rows * units; i += PRIMITIVE_THREADS)
            to[i] = from[(u64)__ldg(launch.positions + first + i / units) * units + i % units];
    }
}

/* Rows of `setting` bytes. */
PORTABLE void gather_rows(const PrimitiveLaunch &launch)
{
    if (launch.setting % sizeof(TwoWords) == 0)
        gather_units<TwoWords>(launch);
    else if (launch.setting % sizeof(u64) == 0)
        gather_units<u64>(launch);
    else if (launch.setting % sizeof(u32) == 0)
        gather_units<u32>(launch);
    else
        gather_units<u8>(launch);
}

/* A warp takes a TextCopy. */
PORTABLE void gather_texts(const PrimitiveLaunch &launch)
{
    for (u64 i = own_warp(); i < launch.count; i += warp_count()) {
        TextCopy copy = ((const TextCopy *)launch.from)[i];
        for (u32 at = own_lane(); at < text_size(copy.text); at += TILE_LANES)
            ((u8 *)launch.to)[copy.offset + at] = text_bytes(copy.text)[at];
    }
}

#endif
