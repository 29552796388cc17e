/* The kernels that the primitives are made of, and how they are launched. */
#ifndef STRATA_ENGINE_BACKEND_GPU_PRIMITIVE_KERNELS_H
#define STRATA_ENGINE_BACKEND_GPU_PRIMITIVE_KERNELS_H

#include "cuda/primitive.h"
#include "engine/backend/gpu/kernels.h"

/* X(name, its header in cuda/, its function there) */
#define PRIMITIVES(X)                                                                                        \
    X(TOTAL_SHARES, prefix_sum, total_shares)                                                                \
    X(SUM_SHARES, prefix_sum, sum_shares)                                                                    \
    X(COUNT_DIGITS, sort, count_digits)                                                                      \
    X(MOVE_BY_DIGIT, sort, move_by_digit)                                                                    \
    X(SORT_BY_COUNTING, ties, sort_by_counting)                                                              \
    X(SAMPLE_TIES, ties, sample_ties)                                                                        \
    X(BREAK_TIES, ties, break_ties)                                                                          \
    X(GATHER_ROWS, gather, gather_rows)                                                                      \
    X(GATHER_TEXTS, gather, gather_texts)                                                                    \
    X(WIDEN_SUMS, narrow_sums, widen_sums)                                                                   \
    X(MAKE_PLANES, planes, make_planes)

#define PRIMITIVE_NAME(name, header, function) name,
typedef enum Primitive {
    PRIMITIVES(PRIMITIVE_NAME) PRIMITIVE_COUNT
} Primitive;

/* Hands them all to kernel_start or kernel_prepare. */
typedef void (*KernelPreparer)(Card *card, Query *query, const KernelSource *source);
void primitives_prepare(Card *card, Query *query, KernelPreparer prepare);

Kernel primitive_kernel(Query *query, Primitive primitive);
u64 primitive_resident_blocks(const Query *query, Kernel kernel);
void primitive_launch(Query *query, Kernel kernel, u64 blocks, PrimitiveLaunch argument);

/* For a kernel that goes round until its work is done. */
void primitive_launch_up_to(Query *query, Primitive primitive, u64 blocks, PrimitiveLaunch argument);

#endif
