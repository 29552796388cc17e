/* The argument of a primitive's kernels. For the host and the device. */
#ifndef STRATA_CUDA_PRIMITIVE_H
#define STRATA_CUDA_PRIMITIVE_H

#include "common/rules/text.h"

#define PRIMITIVE_THREADS 256
#define PRIMITIVE_WARPS (PRIMITIVE_THREADS / TILE_LANES)
#define SORT_DIGIT_BITS 8
#define SORT_DIGITS (1 << SORT_DIGIT_BITS)
#define SORT_TILE (12 * PRIMITIVE_THREADS)
#define SUM_TILE (8 * PRIMITIVE_THREADS)

/* Where a text's bytes are, and where among those that are fetched they go. */
typedef struct TextCopy {
    Text text;
    u64 offset;
    u64 unused;
} TextCopy;

typedef struct PrimitiveLaunch {
    u64 count;
    u64 per_block; /* where order matters, each block takes this many in a row */
    const void *from;
    void *to;
    const u32 *positions; /* NULL stands for 0, 1, 2 and so on */
    u32 *new_positions;
    u64 *totals;      /* by block; in a sort, by digit and then block */
    const u64 *words; /* a sort's, `count` of each */
    u32 word_count;
    u32 setting; /* a digit's shift, a stride or the like, as the kernel says */
} PrimitiveLaunch;

#endif
