/* Runs a pass as a kernel. The query waits for each. */
#ifndef STRATA_ENGINE_BACKEND_GPU_LAUNCH_H
#define STRATA_ENGINE_BACKEND_GPU_LAUNCH_H

#include "engine/ir/pass.h"

/* The Device's `run` and `spare_entries`. */
void gpu_run(Query *query, const Pass *pass, Outcome *outcome);
u64 gpu_spare_entries(const Query *query);

/* Otherwise it is left to the generic kernel, if that can take it. The pass is numbered. */
bool pass_wants_own_kernel(const Pass *pass);

/* As kernel_start, for one of the generic kernel's two forms. */
void generic_kernel_start(Query *query, bool has_text);

#endif
