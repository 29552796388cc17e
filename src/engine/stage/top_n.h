/* ORDER BY with LIMIT: histograms of the first key find a value past which no row needs to be kept. */
#ifndef STRATA_ENGINE_STAGE_TOP_N_H
#define STRATA_ENGINE_STAGE_TOP_N_H

#include "engine/ops/sink/sink_input.h"

#define NO_LIMIT (~0ULL)

/* At least 1. */
u64 stage_limit(Binder *binder, const Stage *stage);

/* The stage's rows, stored, less some that are surely past its limit. */
Relation *collect_top_rows(Binder *binder, const SinkInput *input, const Stage *stage);

#endif
