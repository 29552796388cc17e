/* Takes a batch through a pass's actions. */
#ifndef STRATA_ENGINE_BACKEND_CPU_ACTIONS_H
#define STRATA_ENGINE_BACKEND_CPU_ACTIONS_H

#include "engine/backend/cpu/batch.h"

/* Runs `action` and all after it. */
void actions_run(Batch *batch, const Action *action);

/* Once all threads have run the pass, for one worker at a time. */
void actions_finish(const CpuWorker *worker);

#endif
