/* Applies visibility and the scan filters to the seat's tile. */
#ifndef STRATA_ENGINE_CPU_SCAN_H
#define STRATA_ENGINE_CPU_SCAN_H

#include "engine/backend/cpu/worker.h"

/* Returns how many rows pass, and sets `*rows` to them, or to NULL if that is all of them. */
u32 scan_tile(Seat *seat, const u16 **rows);

#endif
