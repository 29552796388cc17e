/* Work that does not depend on a query. Its kernels are compiled by NVRTC like any other. */
#ifndef STRATA_ENGINE_BACKEND_GPU_PRIMITIVES_H
#define STRATA_ENGINE_BACKEND_GPU_PRIMITIVES_H

#include "engine/backend/gpu/card.h"

/* The Device's methods of the same names. */
void gpu_prefix_sum(Query *query, u64 *numbers, u64 count);
void gpu_gather(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride);
void gpu_fetch_texts(Query *query, Text *texts, u64 count);
void gpu_make_planes(Query *query, const void *jobs, u64 count, bool profiled);

/* Freeing memory waits for the device, so a series of prefix sums keeps the same totals. */
u64 *gpu_allocate_share_totals(Query *query);
void gpu_start_prefix_sum(Query *query, u64 *numbers, u64 count, u64 *share_totals);

#endif
