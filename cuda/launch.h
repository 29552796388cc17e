/* The start of every kernel's argument. For the host and the device. */
#ifndef STRATA_CUDA_LAUNCH_H
#define STRATA_CUDA_LAUNCH_H

#include "common/rules/runtime.h"

/* In device memory. A kernel leaves it zeroed, as most passes want to find it. */
typedef struct Tally {
    Outcome outcome;
    u32 finished_blocks;
    u32 looking; /* a thread is reading Launch.cancelled */
} Tally;

typedef struct Launch {
    Tally *tally;
    Outcome *result;      /* in host memory */
    const u32 *cancelled; /* in host memory */
    u64 rows;
    const TileRef *tiles;
    const u32 *const *masks;
    u64 tile_count;
    u32 sharing_bits; /* 2^this warps take turns at one tile's rows, so that small tables fill the device */
    u32 copy_bits;    /* a block keeps 2^this copies of each cached group */
    GroupTable groups;
    u32 *narrow_sums; /* see cuda/narrow_sums.cuh; NULL to do without */
} Launch;

#endif
