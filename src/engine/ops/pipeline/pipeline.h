/* Binds a pipeline's source, steps and outputs. */
#ifndef STRATA_ENGINE_OPS_PIPELINE_PIPELINE_H
#define STRATA_ENGINE_OPS_PIPELINE_PIPELINE_H

#include "engine/ops/scan/binding.h"

typedef struct PipelineBinder PipelineBinder;

PipelineBinder *pipeline_open(Binder *binder, Yields *yields, const Pipeline *pipeline, u64 tile_limit);

/*
 * Binds as far as it can, and adds the passes that the steps need to the binder's job. Returns NULL if that
 * is awaited: call it again once the job has run. Otherwise the pipeline's own pass is ready for a sink.
 */
PipelineBinding *pipeline_bind(PipelineBinder *state);

#endif
