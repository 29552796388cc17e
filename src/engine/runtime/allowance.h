/* How much of the host the engine may use, given its CPU affinity and its control groups. */
#ifndef STRATA_ENGINE_RUNTIME_ALLOWANCE_H
#define STRATA_ENGINE_RUNTIME_ALLOWANCE_H

#include "common/plane/portable.h"

/* Reads the limits, which may change while the server runs. The other functions give what it last found. */
void allowance_refresh(void);

u32 allowance_cores(void);

/* The default budget of a pool that lies in the host's RAM. */
u64 allowance_memory(void);

/* The GPU has no memory of its own, so from now on two pools divide what one had. */
void allowance_share_with_gpu(void);

#endif
