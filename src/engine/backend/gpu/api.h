/* The CUDA driver and NVRTC, opened at run time so that one build runs with or without them. */
#ifndef STRATA_ENGINE_BACKEND_GPU_API_H
#define STRATA_ENGINE_BACKEND_GPU_API_H

#include <cuda.h>
#include <nvrtc.h>

#include "common/plane/portable.h"

#define DRIVER_CALLS(X)                                                                                      \
    X(cuInit)                                                                                                \
    X(cuDriverGetVersion)                                                                                    \
    X(cuGetErrorString)                                                                                      \
    X(cuDeviceGet)                                                                                           \
    X(cuDeviceGetName)                                                                                       \
    X(cuDeviceGetAttribute)                                                                                  \
    X(cuDevicePrimaryCtxRetain)                                                                              \
    X(cuDevicePrimaryCtxRelease)                                                                             \
    X(cuCtxSetCurrent)                                                                                       \
    X(cuMemGetInfo)                                                                                          \
    X(cuMemAlloc)                                                                                            \
    X(cuMemFree)                                                                                             \
    X(cuMemHostAlloc)                                                                                        \
    X(cuMemHostRegister)                                                                                     \
    X(cuMemHostUnregister)                                                                                   \
    X(cuMemcpyHtoDAsync)                                                                                     \
    X(cuMemcpyDtoHAsync)                                                                                     \
    X(cuMemsetD8Async)                                                                                       \
    X(cuStreamCreate)                                                                                        \
    X(cuStreamQuery)                                                                                         \
    X(cuStreamSynchronize)                                                                                   \
    X(cuModuleLoadData)                                                                                      \
    X(cuModuleUnload)                                                                                        \
    X(cuModuleGetFunction)                                                                                   \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                           \
    X(cuLaunchKernel)

#define COMPILER_CALLS(X)                                                                                    \
    X(nvrtcVersion)                                                                                          \
    X(nvrtcGetNumSupportedArchs)                                                                             \
    X(nvrtcGetSupportedArchs)                                                                                \
    X(nvrtcGetErrorString)                                                                                   \
    X(nvrtcCreateProgram)                                                                                    \
    X(nvrtcDestroyProgram)                                                                                   \
    X(nvrtcCompileProgram)                                                                                   \
    X(nvrtcGetProgramLogSize)                                                                                \
    X(nvrtcGetProgramLog)                                                                                    \
    X(nvrtcGetCUBINSize)                                                                                     \
    X(nvrtcGetCUBIN)

/* cuda.h renames some calls to their current versions, here and wherever they are used. */
typedef struct Api {
#define DECLARE_CALL(name) __typeof__(name) *(name);
    DRIVER_CALLS(DECLARE_CALL)
    COMPILER_CALLS(DECLARE_CALL)
#undef DECLARE_CALL
} Api;

extern Api api;

/* Says in a few words what went wrong; empty if nothing did. */
typedef struct Problem {
    char text[200];
} Problem;

bool api_open_driver(Problem *problem);

/* Replaces the calls of any NVRTC that was opened before. */
bool api_open_compiler(int major_version, Problem *problem);

/* Each returns false, having described the failure. */
bool problem_set(Problem *problem, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool driver_succeeded(Problem *problem, const char *call, CUresult result);

#define DRIVER(problem, call, ...) driver_succeeded(problem, #call, api.call(__VA_ARGS__))

#endif
