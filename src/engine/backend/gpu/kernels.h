/* Loaded kernels, by their source. Compiling happens on threads of its own, so no query is held by it. */
#ifndef STRATA_ENGINE_BACKEND_GPU_KERNELS_H
#define STRATA_ENGINE_BACKEND_GPU_KERNELS_H

#include "engine/backend/gpu/card.h"
#include "engine/backend/gpu/codegen/generate.h"

typedef struct Kernel {
    CUfunction function;
    int blocks_per_multiprocessor;
} Kernel;

/* Ends the query with ENDED_UNCOMPILED if it is not ready and the query may not wait. */
Kernel kernel_get(Query *query, const KernelSource *source);

/* Never waits. If it is not ready, it starts to compile, unless the compilers are far behind. */
bool kernel_try(Query *query, const KernelSource *source, Kernel *kernel);

/* Has it compiled now, in the background, unless the compilers are far behind. */
void kernel_start(Card *card, Query *query, const KernelSource *source);

/* Has it compiled soon, unless the compilers are far behind. */
void kernel_prepare(Card *card, Query *query, const KernelSource *source);

#endif
