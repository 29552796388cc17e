#ifndef STRATA_ENGINE_BACKEND_GPU_SORT_H
#define STRATA_ENGINE_BACKEND_GPU_SORT_H

#include "engine/runtime/query.h"

/* The Device's `sort`. */
void gpu_sort(Query *query, const SortInput *input, u32 *positions);

#endif
