/* The GPU back end: a generated kernel for each pass. A build without the CUDA toolkit has no usable GPU. */
#ifndef STRATA_ENGINE_GPU_GPU_H
#define STRATA_ENGINE_GPU_GPU_H

#include "engine/runtime/query.h"

/*
 * Starts the device that the header names, in the background, and applies its budget. Waits up to `wait_ms`
 * for the start. Returns NULL if the GPU is ready, or why not.
 */
const char *gpu_open(const QueryHeader *header, double wait_ms);

/* Makes the GPU the query's machine. gpu_detach must follow, before query_release. */
void gpu_attach(Query *query);
void gpu_detach(Query *query);

/* For a query on the CPU: compiles, in the background, the kernel that the pass would need. */
void gpu_prepare_pass(Query *query, const struct Pass *pass);

/* The device has failed, or another is wanted. Only a new process can use a GPU again. */
bool gpu_needs_restart(void);

/* Gives unused device memory back to the driver. */
void gpu_trim(void);

void gpu_describe(EngineStatus *status);

#endif
