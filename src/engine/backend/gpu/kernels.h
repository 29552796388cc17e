/* Loaded kernels, by their source. Compiling happens on threads of its own, so no query is held by it. */
#ifndef STRATA_ENGINE_GPU_KERNELS_H
#define STRATA_ENGINE_GPU_KERNELS_H

#include "engine/backend/gpu/api.h"
#include "engine/backend/gpu/generate.h"

typedef struct Kernel {
    CUfunction function;
    int blocks_per_multiprocessor;
} Kernel;

/* Ends the query with ENDED_UNCOMPILED if it is not ready and the query may not wait. */
Kernel kernel_get(Query *query, const KernelSource *source);

/* Has it compiled soon, unless the compilers are far behind. */
void kernel_prepare(Query *query, const KernelSource *source);

#endif
