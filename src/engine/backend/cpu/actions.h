/* Takes a batch through a pass's actions. */
#ifndef STRATA_ENGINE_BACKEND_CPU_ACTIONS_H
#define STRATA_ENGINE_BACKEND_CPU_ACTIONS_H

#include "engine/backend/cpu/batch.h"

/* Runs `action` and all after it. */
void actions_run(Batch *batch, const Action *action);

#endif
