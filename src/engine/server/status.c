#include "engine/server/status.h"

#include <unistd.h>

#include "engine/backend/gpu/gpu.h"
#include "engine/cache/fetch.h"
#include "engine/runtime/allowance.h"
#include "engine/runtime/workers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static EngineStatus counted;

u32 status_apply_settings(const QueryHeader *header)
{
    u32 threads = MIN(header->threads ? header->threads : workers_available(), MAX_THREADS);
    pthread_mutex_lock(&lock);
    counted.threads = threads;
    pthread_mutex_unlock(&lock);
    cache_set_budget(&host_pool, header->host_memory ? header->host_memory : allowance_memory());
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
