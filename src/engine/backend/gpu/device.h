/* The one GPU that this process uses. Its fields are set once, before gpu_open first succeeds. */
#ifndef STRATA_ENGINE_GPU_DEVICE_H
#define STRATA_ENGINE_GPU_DEVICE_H

#include "engine/runtime/pool.h"
#include "engine/backend/gpu/api.h"

typedef struct Device {
    CUcontext context;
    int multiprocessors;
    int architecture; /* 90 for sm_90 */
    int compiler_version;
    _Atomic u64 compiles;
} Device;

extern Device device;
extern Pool device_pool;

/* Any thread must call it before its first driver call. */
bool device_enter(Problem *problem);

/* Lets kernels reach the block by its host address. */
bool device_pin(const Block *on_host);

/* Takes the GPU out of use until the engine restarts. */
void device_fail(const Problem *problem);

#endif
