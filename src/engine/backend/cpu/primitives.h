/* Sort, prefix sum and gather on the host's threads. These are the Device's methods of the same names. */
#ifndef STRATA_ENGINE_BACKEND_CPU_PRIMITIVES_H
#define STRATA_ENGINE_BACKEND_CPU_PRIMITIVES_H

#include "engine/runtime/query.h"

void cpu_sort(Query *query, const SortInput *input, u32 *positions);
void cpu_prefix_sum(Query *query, u64 *numbers, u64 count);
void cpu_gather(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride);

#endif
