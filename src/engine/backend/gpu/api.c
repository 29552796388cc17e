#include "engine/backend/gpu/api.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

#define QUOTE(text) #text
#define EXPAND_AND_QUOTE(text) QUOTE(text)

Api api;

bool problem_set(Problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return false;
}

bool driver_succeeded(Problem *problem, const char *call, CUresult result)
{
    const char *meaning = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    api.cuGetErrorString(result, &meaning);
    return problem_set(problem, "%s failed: %s", call, meaning ? meaning : "unknown error");
}

static bool find(void *library, const char *name, void *call)
{
    return library && (*(void **)call = dlsym(library, name)) != NULL;
}

#define FIND_CALL(name) find(library, EXPAND_AND_QUOTE(name), &api.name) &&

bool api_open_driver(Problem *problem)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool complete = DRIVER_CALLS(FIND_CALL) true;
    return complete || problem_set(problem, "the NVIDIA driver is missing (%s)", dlerror());
}

bool api_open_compiler(int major_version, Problem *problem)
{
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major_version);
    void *library = dlopen(name, RTLD_NOW);
    bool complete = COMPILER_CALLS(FIND_CALL) true;
    return complete || problem_set(problem, "NVRTC is missing (%s)", dlerror());
}
