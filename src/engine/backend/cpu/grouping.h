/*
 * Adds rows to a group table. Each worker keeps accumulators of its own for a small array, or for a hash
 * table's first entries, which go to the commonest groups. Other entries are updated atomically.
 */
#ifndef STRATA_ENGINE_BACKEND_CPU_GROUPING_H
#define STRATA_ENGINE_BACKEND_CPU_GROUPING_H

#include "engine/backend/cpu/batch.h"

#define MAX_ENTRY_CLAIM 63

void grouping_add(Batch *batch, const GroupSink *grouping);

/* Merges the worker's own accumulators into the table. Workers may do so at the same time. */
void grouping_finish(CpuWorker *worker, const GroupSink *grouping);

#endif
