/*
 * Writes a pass as one CUDA kernel. The source holds only the pass's shape: constants, addresses and sizes
 * are words of the kernel's argument, so a shape compiles once and no user's value becomes source.
 */
#ifndef STRATA_ENGINE_GPU_GENERATE_H
#define STRATA_ENGINE_GPU_GENERATE_H

#include "engine/ir/pass.h"

#define MAX_KERNEL_WORDS 480 /* an argument holds 4 KB */
#define MAX_KERNEL_NODES 4096

typedef struct KernelSource {
    const char *text; /* lasts until the query writes its next kernel */
    u64 length;
    i64 *words;
    u32 word_count; /* past MAX_KERNEL_WORDS, the argument holds their address instead */
    u32 block_threads;
    bool shares_tiles;
    u32 most_tiles_per_warp; /* 0 for any number */
    u32 cached_groups;       /* how many a block keeps, if any */
} KernelSource;

KernelSource kernel_generate(const Pass *pass);

#endif
