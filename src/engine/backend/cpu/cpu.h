/* The CPU back end: threads that take a pass tile by tile, with a vector loop for each operation. */
#ifndef STRATA_ENGINE_BACKEND_CPU_CPU_H
#define STRATA_ENGINE_BACKEND_CPU_CPU_H

#include "engine/runtime/query.h"

extern Device cpu_device;

#endif
