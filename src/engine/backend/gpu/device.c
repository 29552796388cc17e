#include "engine/backend/gpu/device.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"
#include "engine/backend/gpu/gpu.h"

/* Of the memory that is free at the start. It is taken only as needed, since others may share the card. */
#define DEFAULT_BUDGET_PERCENT 75
#define START_POLL_US 500
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 300000

typedef enum DeviceState {
    DEVICE_CLOSED,
    DEVICE_STARTING,
    DEVICE_READY,
    DEVICE_ABSENT,
    DEVICE_FAILED,
} DeviceState;

Device device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic DeviceState state;
static u32 ordinal;
static Problem trouble;
static EngineStatus described;
static u64 default_budget;
static double next_try;
static int pins_at_host_addresses;

bool device_enter(Problem *problem)
{
    return DRIVER(problem, cuCtxSetCurrent, device.context);
}

static void *allocate_slab(u64 size)
{
    Problem problem;
    CUdeviceptr slab = 0;
    return device_enter(&problem) && DRIVER(&problem, cuMemAlloc, &slab, size) ? (void *)slab : NULL;
}

static void free_slab(void *slab, u64 size)
{
    Problem problem;
    if (!device_enter(&problem) || !DRIVER(&problem, cuMemFree, (CUdeviceptr)slab))
        device_fail(&problem);
}

Pool device_pool = {.acquire = allocate_slab, .release = free_slab, .lock = PTHREAD_MUTEX_INITIALIZER};

static bool pin_slab(void *slab, u64 size)
{
    Problem problem;
    return pins_at_host_addresses &&
           DRIVER(&problem, cuMemHostRegister, slab, size, CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void unpin_slab(void *slab)
{
    Problem problem;
    if (!device_enter(&problem) || !DRIVER(&problem, cuMemHostUnregister, slab))
        device_fail(&problem);
}

bool device_pin(const Block *on_host)
{
    host_pool.unpin = unpin_slab;
    return pool_pin(on_host, pin_slab);
}

/* Machine code from NVRTC loads on any driver of its major version. */
static bool check_versions(Problem *problem)
{
    int driver = 0, major = 0, minor = 0;
    if (!DRIVER(problem, cuDriverGetVersion, &driver))
        return false;
    snprintf(described.driver, sizeof described.driver, "CUDA %d.%d", driver / 1000, driver % 1000 / 10);
    if (api.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS)
        return problem_set(problem, "nvrtcVersion failed");
    device.compiler_version = major * 1000 + minor * 10;
    return driver / 1000 >= major ||
           problem_set(problem, "the driver (%s) is older than NVRTC %d.%d", described.driver, major, minor);
}

static bool start(Problem *problem)
{
    CUdevice handle = 0;
    int major = 0, minor = 0;
    size_t available = 0, total = 0;
    bool started =
        api_open(problem) && DRIVER(problem, cuInit, 0) && check_versions(problem) &&
        DRIVER(problem, cuDeviceGet, &handle, (int)ordinal) &&
        DRIVER(problem, cuDeviceGetName, described.device, sizeof described.device, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &device.multiprocessors,
               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &pins_at_host_addresses,
               CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, handle) &&
        DRIVER(problem, cuDevicePrimaryCtxRetain, &device.context, handle) && device_enter(problem) &&
        DRIVER(problem, cuMemGetInfo, &available, &total);
    if (!started && device.context) {
        api.cuDevicePrimaryCtxRelease(handle);
        device.context = NULL;
    }
    device.architecture = 10 * major + minor;
    default_budget = available / 100 * DEFAULT_BUDGET_PERCENT;
    return started;
}

/* The cause of a failure may pass, as when another program has filled the card. Each cause is logged once. */
static void *start_in_background(void *unused)
{
    static double retry_ms = FIRST_RETRY_MS;
    Problem problem;
    double began = clock_ms();
    bool started = start(&problem);
    described.startup_ms = clock_ms() - began;
    if (started) {
        fprintf(stderr, "strata-engine: using %s (%s)\n", described.device, described.driver);
    } else {
        if (strcmp(problem.text, trouble.text) != 0) {
            fprintf(stderr, "strata-engine: using the CPU only: %s\n", problem.text);
            trouble = problem;
        }
        described.device[0] = '\0';
        next_try = clock_ms() + retry_ms;
        retry_ms = MIN(2 * retry_ms, LAST_RETRY_MS);
    }
    state = started ? DEVICE_READY : DEVICE_ABSENT;
    return NULL;
}

void device_fail(const Problem *problem)
{
    pthread_mutex_lock(&lock);
    if (state == DEVICE_READY) {
        trouble = *problem;
        state = DEVICE_FAILED;
    }
    pthread_mutex_unlock(&lock);
}

static void choose(u32 wanted)
{
    pthread_mutex_lock(&lock);
    if (state == DEVICE_CLOSED || (state == DEVICE_ABSENT && (wanted != ordinal || clock_ms() > next_try))) {
        ordinal = wanted;
        state = DEVICE_STARTING;
        if (!thread_start(start_in_background, NULL))
            state = DEVICE_CLOSED;
    }
    bool changed = wanted != ordinal;
    pthread_mutex_unlock(&lock);
    if (changed)
        device_fail(&(Problem){"strata.device has changed"});
}

const char *gpu_open(const QueryHeader *header, double wait_ms)
{
    choose(header->device);
    for (double deadline = clock_ms() + wait_ms; state == DEVICE_STARTING && clock_ms() < deadline;)
        usleep(START_POLL_US);
    DeviceState now = state;
    if (now != DEVICE_READY)
        return now <= DEVICE_STARTING ? "the GPU has not started yet" : trouble.text;
    cache_set_budget(&device_pool, header->gpu_memory ? header->gpu_memory : default_budget);
    return NULL;
}

bool gpu_needs_restart(void)
{
    return state == DEVICE_FAILED;
}

void gpu_trim(void)
{
    pool_trim(&device_pool);
}

void gpu_describe(EngineStatus *status)
{
    DeviceState now = state;
    if (now <= DEVICE_STARTING)
        return;
    memcpy(status->device, described.device, sizeof status->device);
    memcpy(status->driver, described.driver, sizeof status->driver);
    if (now != DEVICE_READY)
        memcpy(status->gpu_problem, trouble.text, sizeof trouble.text);
    status->startup_ms = described.startup_ms;
    status->gpu_budget = device_pool.budget;
    status->gpu_used = device_pool.used;
    status->gpu_peak = device_pool.peak;
    status->compiles = device.compiles;
}
