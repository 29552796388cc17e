/* Applies visibility and the scan filters to the worker's tile. */
#ifndef STRATA_ENGINE_BACKEND_CPU_SCAN_H
#define STRATA_ENGINE_BACKEND_CPU_SCAN_H

#include "engine/backend/cpu/worker.h"

/* Returns how many rows pass, and sets `*rows` to them, or to NULL if that is all of them. */
u32 scan_tile(CpuWorker *worker, const u16 **rows);

#endif
