/* Aggregates over ranges of rows. No range costs more than the logarithm of its length. */
#ifndef STRATA_ENGINE_OPS_WINDOW_FRAMES_H
#define STRATA_ENGINE_OPS_WINDOW_FRAMES_H

#include "engine/ops/window/neighbours.h"

/* `input` is a function of the relation's rows. The ranges do not overlap. */
SqlValue frame_aggregate(Neighbours *neighbours, AggregateKind kind, const SqlValue *input,
                         const Range *ranges, u32 range_count);

#endif
