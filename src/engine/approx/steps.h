/* Approximate pipelines. They keep every row that may pass, and work out for each whether it surely does. */
#ifndef STRATA_ENGINE_BOUNDS_STEPS_H
#define STRATA_ENGINE_BOUNDS_STEPS_H

#include "engine/ops/scan/binding.h"

/* Returns `flow`, whose source is open. */
Flow *bind_approximate_steps(Flow *flow, const Pipeline *pipeline);

/* EXPR_APPROXIMATES to EXPR_GREATEST, in a pipeline of either kind. */
Bound bind_estimate(Flow *flow, const ProgramExpr *expr);

#endif
