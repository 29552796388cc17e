/* Runs a scan a few segments at a time. The next wave's planes are copied while this one runs. */
#ifndef STRATA_ENGINE_SCHEDULE_WAVES_H
#define STRATA_ENGINE_SCHEDULE_WAVES_H

#include "engine/ir/supply.h"

void waves_run(Pass *pass, const Supply *supplies, Outcome *outcome);

#endif
