/*
 * Writes a pass as one CUDA kernel. The source holds only the pass's shape: constants, addresses and sizes
 * are words of the kernel's argument, so a shape compiles once and no user's value becomes source.
 */
#ifndef STRATA_ENGINE_BACKEND_GPU_CODEGEN_GENERATE_H
#define STRATA_ENGINE_BACKEND_GPU_CODEGEN_GENERATE_H

#include "engine/ir/pass.h"

#define MAX_KERNEL_WORDS 480 /* an argument holds 4 KB */
#define MAX_KERNEL_NODES 4096

typedef struct KernelSource {
    Id128 shape;      /* equal for equal shapes, within this process */
    const char *text; /* may be NULL, if there is a `pass` to write it from */
    const Pass *pass;
    bool is_for_odd_tiles; /* otherwise it skips the tiles in which any column has an odd chunk */
    u32 cache_bytes;       /* of the card's L2 cache */
    i64 *words;
    u32 word_count; /* past MAX_KERNEL_WORDS, the argument holds their address instead */
    u32 block_threads;
    bool shares_tiles;
    u32 most_tiles_per_warp; /* 0 for any number */
    u32 cached_groups;       /* how many a block keeps, if any */
    u32 narrow_bits;         /* of each narrow sum, if it can use them */
} KernelSource;

/* The pass is numbered. The words are right only if its uniform nodes and its readers are set. */
KernelSource kernel_describe(const Pass *pass, bool is_for_odd_tiles, u32 cache_bytes);

/* Of a kernel that is always the same. */
KernelSource kernel_of_text(const char *text, u32 block_threads);

/* The query owns it. */
const char *kernel_text(const KernelSource *source);

/* Warps that shared a tile would mix its rows. */
bool pass_keeps_order(const Pass *pass);

#endif
