/* The GPU back end of a build without the CUDA toolkit. */
#include "engine/backend/gpu/gpu.h"

#ifndef STRATA_WITH_CUDA

static const char problem[] = "strata was built without the CUDA toolkit";

Device *gpu_open(const QueryHeader *header, double wait_ms, const char **why)
{
    *why = problem;
    return NULL;
}

void gpu_attach(Query *query, Device *gpu)
{
}

void gpu_detach(Query *query)
{
}

void gpu_start_shared_kernels(Query *query)
{
}

bool gpu_needs_restart(void)
{
    return false;
}

void gpu_trim(void)
{
}

void gpu_describe(EngineStatus *status)
{
    memcpy(status->gpu_problem, problem, sizeof problem);
}

#endif
