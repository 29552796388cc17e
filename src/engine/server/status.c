#include "engine/server/status.h"

#include <unistd.h>

#include "engine/runtime/workers.h"
#include "engine/cache/fetch.h"
#include "engine/backend/gpu/gpu.h"

#define DEFAULT_SHARE_OF_RAM 4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static EngineStatus counted;
static u64 default_host_memory;
static u32 default_threads;

u32 status_apply_settings(const QueryHeader *header)
{
    pthread_mutex_lock(&lock);
    if (!default_threads) {
        default_threads = workers_available();
        default_host_memory = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / DEFAULT_SHARE_OF_RAM;
    }
    u32 threads = MIN(header->threads ? header->threads : default_threads, MAX_THREADS);
    counted.threads = threads;
    pthread_mutex_unlock(&lock);
    cache_set_budget(&host_pool, header->host_memory ? header->host_memory : default_host_memory);
    return threads;
}

void status_count_answer(Processor processor)
{
    pthread_mutex_lock(&lock);
    counted.gpu_queries += processor == PROCESSOR_GPU;
    counted.cpu_queries += processor == PROCESSOR_CPU;
    pthread_mutex_unlock(&lock);
}

EngineStatus status_now(void)
{
    pthread_mutex_lock(&lock);
    EngineStatus status = counted;
    pthread_mutex_unlock(&lock);
    status.pid = getpid();
    status.host_budget = host_pool.budget;
    status.host_used = host_pool.used;
    status.cache_hits = chunk_hits;
    status.cache_misses = chunk_misses;
    gpu_describe(&status);
    return status;
}
