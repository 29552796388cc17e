/* Yields a stage's rows in order, and cut where its limit allows. */
#ifndef STRATA_ENGINE_STAGE_ORDER_H
#define STRATA_ENGINE_STAGE_ORDER_H

#include "engine/ops/sink/sink_input.h"

Relation *collect_sorted(Binder *binder, const SinkInput *input, const Stage *stage);

#endif
