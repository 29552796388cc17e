#include "engine/backend/gpu/card.h"

#include <stdio.h>
#include <unistd.h>

#include "engine/backend/gpu/compiler_choice.h"
#include "engine/runtime/allowance.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

/* Of the memory that is free at the start. It is taken only as needed, since others may share the card. */
#define DEFAULT_BUDGET_PERCENT 75
#define START_POLL_US 500
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 300000

bool card_enter(const Card *card, Problem *problem)
{
    return DRIVER(problem, cuCtxSetCurrent, card->context);
}

static void *allocate_slab(void *card, u64 size)
{
    Problem problem;
    CUdeviceptr slab = 0;
    return card_enter(card, &problem) && DRIVER(&problem, cuMemAlloc, &slab, size) ? (void *)slab : NULL;
}

static void free_slab(void *card, void *slab, u64 size)
{
    Problem problem;
    if (!card_enter(card, &problem) || !DRIVER(&problem, cuMemFree, (CUdeviceptr)slab))
        card_fail(card, &problem);
}

static bool pin_slab(void *card, void *slab, u64 size)
{
    Problem problem;
    return ((Card *)card)->pins_at_host_addresses &&
           DRIVER(&problem, cuMemHostRegister, slab, size, CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void unpin_slab(void *card, void *slab)
{
    Problem problem;
    if (!card_enter(card, &problem) || !DRIVER(&problem, cuMemHostUnregister, slab))
        card_fail(card, &problem);
}

void card_init(Card *card)
{
    card->pool = (Pool){card, allocate_slab, free_slab, POOL_LOCKS};
    card->device.pool = &card->pool;
    card->pinner = (Pinner){card, pin_slab, unpin_slab};
    card->retry_ms = FIRST_RETRY_MS;
    pthread_mutex_init(&card->lock, NULL);
}

static bool open_driver(Card *card, int *version, Problem *problem)
{
    if (!api_open_driver(problem) || !DRIVER(problem, cuInit, 0) ||
        !DRIVER(problem, cuDriverGetVersion, version))
        return false;
    snprintf(card->described.driver, sizeof card->described.driver, "CUDA %d.%d", *version / 1000,
             *version % 1000 / 10);
    return true;
}

static bool inspect(Card *card, CUdevice handle, Problem *problem)
{
    int major = 0, minor = 0;
    bool known =
        DRIVER(problem, cuDeviceGetName, card->described.device, sizeof card->described.device, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &card->multiprocessors,
               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &card->cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
               handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &card->is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, handle) &&
        DRIVER(problem, cuDeviceGetAttribute, &card->pins_at_host_addresses,
               CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, handle);
    card->architecture = 10 * major + minor;
    return known;
}

static bool start(Card *card, Problem *problem)
{
    CUdevice handle = 0;
    int driver_version = 0;
    size_t available = 0, total = 0;
    bool started = open_driver(card, &driver_version, problem) &&
                   DRIVER(problem, cuDeviceGet, &handle, (int)card->ordinal) &&
                   inspect(card, handle, problem) &&
                   compiler_choose(driver_version, card->architecture, &card->compiler_version, problem) &&
                   DRIVER(problem, cuDevicePrimaryCtxRetain, &card->context, handle) &&
                   card_enter(card, problem) && DRIVER(problem, cuMemGetInfo, &available, &total);
    if (!started && card->context) {
        api.cuDevicePrimaryCtxRelease(handle);
        card->context = NULL;
    }
    if (started && card->is_integrated)
        allowance_share_with_gpu();
    card->free_at_start = available;
    return started;
}

/* What an integrated GPU reports as free is the host's RAM outside the page cache, with no regard
 * to limits. */
static u64 default_budget(const Card *card)
{
    return card->is_integrated ? allowance_memory() : card->free_at_start / 100 * DEFAULT_BUDGET_PERCENT;
}

/* The cause of a failure may pass, as when another program has filled the card. Each cause is logged once. */
static void *start_in_background(void *starting)
{
    Card *card = starting;
    Problem problem;
    double began = clock_ms();
    bool started = start(card, &problem);
    card->described.startup_ms = clock_ms() - began;
    if (started) {
        fprintf(stderr, "strata-engine: using %s (%s, NVRTC %d.%d)\n", card->described.device,
                card->described.driver, card->compiler_version / 1000, card->compiler_version % 1000 / 10);
    } else {
        if (strcmp(problem.text, card->trouble.text) != 0) {
            fprintf(stderr, "strata-engine: using the CPU only: %s\n", problem.text);
            card->trouble = problem;
        }
        card->described.device[0] = '\0';
        card->next_try = clock_ms() + card->retry_ms;
        card->retry_ms = MIN(2 * card->retry_ms, LAST_RETRY_MS);
    }
    card->state = started ? CARD_READY : CARD_ABSENT;
    return NULL;
}

void card_fail(Card *card, const Problem *problem)
{
    pthread_mutex_lock(&card->lock);
    if (card->state == CARD_READY) {
        card->trouble = *problem;
        card->state = CARD_FAILED;
    }
    pthread_mutex_unlock(&card->lock);
}

static void choose(Card *card, u32 wanted)
{
    pthread_mutex_lock(&card->lock);
    if (card->state == CARD_CLOSED ||
        (card->state == CARD_ABSENT && (wanted != card->ordinal || clock_ms() > card->next_try))) {
        card->ordinal = wanted;
        card->state = CARD_STARTING;
        if (!thread_start(start_in_background, card))
            card->state = CARD_CLOSED;
    }
    bool changed = wanted != card->ordinal;
    pthread_mutex_unlock(&card->lock);
    if (changed)
        card_fail(card, &(Problem){"strata.device has changed"});
}

const char *card_open(Card *card, const QueryHeader *header, double wait_ms)
{
    choose(card, header->device);
    for (double deadline = clock_ms() + wait_ms; card->state == CARD_STARTING && clock_ms() < deadline;)
        usleep(START_POLL_US);
    CardState now = card->state;
    if (now != CARD_READY)
        return now <= CARD_STARTING ? "the GPU has not started yet" : card->trouble.text;
    cache_set_budget(&card->pool, header->gpu_memory ? header->gpu_memory : default_budget(card));
    return NULL;
}

void card_describe(const Card *card, EngineStatus *status)
{
    CardState now = card->state;
    if (now <= CARD_STARTING)
        return;
    memcpy(status->device, card->described.device, sizeof status->device);
    memcpy(status->driver, card->described.driver, sizeof status->driver);
    if (now != CARD_READY)
        memcpy(status->gpu_problem, card->trouble.text, sizeof card->trouble.text);
    status->startup_ms = card->described.startup_ms;
    status->gpu_budget = card->pool.budget;
    status->gpu_used = card->pool.used;
    status->gpu_peak = card->pool.peak;
    status->compiles = card->compiles;
}
