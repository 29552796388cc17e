#include "engine/backend/gpu/compiler_choice.h"

#include <sys/param.h>

#define OLDEST_MAJOR_VERSION 12
#define NEWEST_MAJOR_VERSION MAX(13, CUDA_VERSION / 1000)
#define MAX_ARCHITECTURES 256

/* Kernels use the memory model and the scheduling of threads that came with Volta. */
#define OLDEST_ARCHITECTURE 70

/* How far an NVRTC got. The problem of the one that got furthest is the most useful to report. */
typedef enum Fit {
    FIT_MISSING,
    FIT_NOT_THE_DRIVER,
    FIT_NOT_THE_CARD,
    FIT_GOOD,
} Fit;

static bool called(Problem *problem, const char *call, nvrtcResult result)
{
    return result == NVRTC_SUCCESS ||
           problem_set(problem, "%s failed: %s", call, api.nvrtcGetErrorString(result));
}

static bool knows_card(int major, int minor, int architecture, Problem *problem)
{
    int count = 0, known[MAX_ARCHITECTURES] = {0};
    if (!called(problem, "nvrtcGetNumSupportedArchs", api.nvrtcGetNumSupportedArchs(&count)) ||
        !called(problem, "nvrtcGetSupportedArchs",
                count > MAX_ARCHITECTURES ? NVRTC_ERROR_OUT_OF_MEMORY : api.nvrtcGetSupportedArchs(known)))
        return false;
    for (int i = 0; i < count; i++)
        if (known[i] == architecture)
            return true;
    return problem_set(
        problem, "NVRTC %d.%d does not know this card (compute capability %d.%d): install %s NVRTC", major,
        minor, architecture / 10, architecture % 10, architecture < known[0] ? "an older" : "a newer");
}

/* Machine code from NVRTC loads on any driver of its major version, or of a later one. */
static Fit try_compiler(int major, int driver_version, int architecture, int *version, Problem *problem)
{
    int minor = 0;
    if (!api_open_compiler(major, problem))
        return FIT_MISSING;
    if (major > driver_version / 1000) {
        problem_set(problem, "the driver (CUDA %d.%d) is older than NVRTC %d", driver_version / 1000,
                    driver_version % 1000 / 10, major);
        return FIT_NOT_THE_DRIVER;
    }
    if (!called(problem, "nvrtcVersion", api.nvrtcVersion(&major, &minor)) ||
        !knows_card(major, minor, architecture, problem))
        return FIT_NOT_THE_CARD;
    *version = major * 1000 + minor * 10;
    return FIT_GOOD;
}

bool compiler_choose(int driver_version, int architecture, int *version, Problem *problem)
{
    if (architecture < OLDEST_ARCHITECTURE)
        return problem_set(problem, "this card has compute capability %d.%d, and strata needs %d.%d or later",
                           architecture / 10, architecture % 10, OLDEST_ARCHITECTURE / 10,
                           OLDEST_ARCHITECTURE % 10);
    Fit best = FIT_MISSING;
    for (int major = NEWEST_MAJOR_VERSION; major >= OLDEST_MAJOR_VERSION && best != FIT_GOOD; major--) {
        Problem found = {0};
        Fit fit = try_compiler(major, driver_version, architecture, version, &found);
        if (fit > best || major == NEWEST_MAJOR_VERSION) {
            best = fit;
            *problem = found;
        }
    }
    return best == FIT_GOOD;
}
