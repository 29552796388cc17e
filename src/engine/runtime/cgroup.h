/* The limits that Linux's control groups, of version 1 or 2, set on this process. */
#ifndef STRATA_ENGINE_RUNTIME_CGROUP_H
#define STRATA_ENGINE_RUNTIME_CGROUP_H

#include "common/plane/portable.h"

#define CGROUP_UNLIMITED (~0ULL)

typedef struct CgroupLimits {
    u64 memory;
    u64 cores; /* the CPU quota, rounded up */
} CgroupLimits;

/*
 * The tightest limits of the process's groups and of their ancestors. `root` is put before every path.
 * A file that is missing or not understood limits nothing.
 */
CgroupLimits cgroup_limits(const char *root);

#endif
