/* The GPU back end of a build without the CUDA toolkit. */
#include "engine/backend/gpu/gpu.h"

#ifndef STRATA_WITH_CUDA

static const char problem[] = "strata was built without the CUDA toolkit";

const char *gpu_open(const QueryHeader *header, double wait_ms)
{
    return problem;
}

void gpu_attach(Query *query)
{
    query_decline(query, DECLINE_NO_GPU, "%s", problem);
}

void gpu_detach(Query *query)
{
}

void gpu_prepare_pass(Query *query, const struct Pass *pass)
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
