/* STEP_REPEAT: a join with the numbers below a count. */
#ifndef STRATA_ENGINE_OPS_JOIN_REPEAT_H
#define STRATA_ENGINE_OPS_JOIN_REPEAT_H

#include "engine/ops/scan/binding.h"

/* `input` gets the numbers. False if the binder's job is awaited: call it again once that has run. */
bool repeat_bind(PipelineBinding *binding, const Step *step, Input *input);

#endif
