/* The GPU back end: a generated kernel for each pass. A build without the CUDA toolkit has no usable GPU. */
#ifndef STRATA_ENGINE_BACKEND_GPU_GPU_H
#define STRATA_ENGINE_BACKEND_GPU_GPU_H

#include "engine/runtime/query.h"

/*
 * Starts the card that the header names, in the background, and applies its budget. Waits up to `wait_ms` for
 * the start. Returns it once it is ready; otherwise NULL, with the reason in `*problem`.
 */
Device *gpu_open(const QueryHeader *header, double wait_ms, const char **problem);

/* Makes it the query's device. gpu_detach must follow, before query_release; it never declines the query. */
void gpu_attach(Query *query, Device *gpu);
void gpu_detach(Query *query);

/* The first call has the kernels that serve any query compiled, in the background. The query is attached. */
void gpu_start_shared_kernels(Query *query);

/* The card has failed, or another is wanted. Only a new process can use a GPU again. */
bool gpu_needs_restart(void);

/* Gives its unused memory back to the driver. */
void gpu_trim(void);

void gpu_describe(EngineStatus *status);

#endif
