#include "engine/runtime/allowance.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/protocol/environment.h"
#include "engine/runtime/cgroup.h"

#define USUAL_SHARE_OF_MEMORY 4
#define LEAST_SHARE_OF_MEMORY 16 /* huge pages may put shared_buffers outside the control group's count */
#define MAX_CPUS 8192

static _Atomic u32 cores;
static _Atomic u64 memory;
static _Atomic u32 pools = 1;

/* The kernel keeps the affinity within the cpuset. */
static u32 schedulable_cores(void)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof cpus, cpus) == 0 ? CPU_COUNT_S(sizeof cpus, cpus) : 1;
}

/* At least half of what shared_buffers leaves is for the backends and the page cache. */
static u64 share_of(u64 total)
{
    const char *setting = getenv(ENGINE_SHARED_BUFFERS_VARIABLE);
    u64 shared_buffers = setting ? strtoull(setting, NULL, 10) : 0;
    u64 left = total - MIN(shared_buffers, total);
    return MAX(MIN(total / USUAL_SHARE_OF_MEMORY, left / 2), total / LEAST_SHARE_OF_MEMORY);
}

void allowance_refresh(void)
{
    const char *root = getenv("STRATA_CGROUP_ROOT"); /* for tests, which cannot make control groups */
    CgroupLimits limits = cgroup_limits(root ? root : "");
    u64 ram = (u64)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), schedulable = schedulable_cores();
    cores = (u32)MIN(schedulable, limits.cores);
    memory = share_of(MIN(ram, limits.memory));
}

u32 allowance_cores(void)
{
    return cores;
}

u64 allowance_memory(void)
{
    return memory / pools;
}

void allowance_share_with_gpu(void)
{
    pools = 2;
}
