/* Approximate pipelines. They keep every row that may pass, and work out for each whether it surely does. */
#ifndef STRATA_ENGINE_OPS_PIPELINE_APPROXIMATE_H
#define STRATA_ENGINE_OPS_PIPELINE_APPROXIMATE_H

#include "engine/ops/scan/binding.h"

typedef struct ApproximateBinder ApproximateBinder;

/* The binding's source is open. */
ApproximateBinder *approximate_open(PipelineBinding *binding);

/* Each returns false if the binder's job is awaited: call it again once that has run. The first
 * goes first. */
bool approximate_plan(ApproximateBinder *state, const Pipeline *pipeline);
bool approximate_condition(ApproximateBinder *state, i32 condition);
bool approximate_join(ApproximateBinder *state, const Step *step, i32 input);

/* EXPR_APPROXIMATES to EXPR_GREATEST. `state` is NULL in a pipeline that is not approximate. */
SqlValue bind_estimate(PipelineBinding *binding, ApproximateBinder *state, const ProgramExpr *expr);

#endif
