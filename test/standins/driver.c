/* The stand-in's one device, its context and its errors. */
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER_VERSION 13000
#define ARCHITECTURE 90

enum {
    ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    ATTRIBUTE_INTEGRATED = 18,
    ATTRIBUTE_L2_CACHE_SIZE = 38,
    ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM = 91,
};

static atomic_bool initialized;
static atomic_int sticky_error;
static char primary_context;
static _Thread_local void *current_context;

void driver_set_sticky_error(Result error)
{
    sticky_error = error;
}

Result driver_sticky_error(void)
{
    return sticky_error;
}

Result driver_refuse(Result error, const char *why)
{
    fprintf(stderr, "CUDA stand-in: %s\n", why);
    return error;
}

Result driver_enter(const char *function, Need need)
{
    Result fault =
        fault_for_call(function, strstr(function, "Alloc") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN);
    if (fault == CUDA_ERROR_ILLEGAL_ADDRESS || fault == CUDA_ERROR_LAUNCH_FAILED)
        sticky_error = fault;
    if (fault != CUDA_SUCCESS || need == NEED_NOTHING)
        return fault;
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (need == NEED_INIT)
        return CUDA_SUCCESS;
    return current_context ? driver_sticky_error() : driver_refuse(CUDA_ERROR_INVALID_CONTEXT, function);
}

EXPORT Result cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ENTER(NEED_NOTHING);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, memory_init);
    initialized = true;
    return CUDA_SUCCESS;
}

static int chosen(const char *variable, int usual)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : usual;
}

EXPORT Result cuDriverGetVersion(int *version)
{
    ENTER(NEED_NOTHING);
    *version = chosen("STRATA_CUDA_DRIVER_VERSION", DRIVER_VERSION);
    return CUDA_SUCCESS;
}

EXPORT Result cuDeviceGet(int *device, int ordinal)
{
    ENTER(NEED_INIT);
    *device = 0;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

EXPORT Result cuDeviceGetName(char *name, int capacity, int device)
{
    ENTER(NEED_INIT);
    snprintf(name, capacity, "CUDA stand-in");
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

EXPORT Result cuDeviceGetAttribute(int *value, int attribute, int device)
{
    int architecture = chosen("STRATA_CUDA_ARCHITECTURE", ARCHITECTURE);
    const int attributes[][2] = {
        {ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
        {ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architecture / 10},
        {ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architecture % 10},
        {ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
        {ATTRIBUTE_INTEGRATED, chosen("STRATA_CUDA_INTEGRATED", 0)},
        {ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 1},
    };
    ENTER(NEED_INIT);
    if (device != 0)
        return CUDA_ERROR_INVALID_DEVICE;
    for (size_t i = 0; i < sizeof(attributes) / sizeof(*attributes); i++)
        if (attributes[i][0] == attribute) {
            *value = attributes[i][1];
            return CUDA_SUCCESS;
        }
    return driver_refuse(CUDA_ERROR_INVALID_VALUE, "unknown device attribute");
}

EXPORT Result cuDevicePrimaryCtxRetain(void **context, int device)
{
    ENTER(NEED_INIT);
    *context = &primary_context;
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

EXPORT Result cuDevicePrimaryCtxRelease_v2(int device)
{
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

EXPORT Result cuCtxSetCurrent(void *context)
{
    ENTER(NEED_INIT);
    if (context && context != &primary_context)
        return CUDA_ERROR_INVALID_CONTEXT;
    current_context = context;
    return CUDA_SUCCESS;
}

#define DESCRIBE_RESULT(name, number, message)                                                               \
    case number:                                                                                             \
        *text = message;                                                                                     \
        return CUDA_SUCCESS;

EXPORT Result cuGetErrorString(Result error, const char **text)
{
    *text = NULL;
    ENTER(NEED_NOTHING);
    switch (error) {
        EACH_RESULT(DESCRIBE_RESULT)
    }
    return CUDA_ERROR_INVALID_VALUE;
}
