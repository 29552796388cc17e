/*
 * Adds rows to a group table. Each seat keeps accumulators of its own for a small array, or for a hash
 * table's first entries, which go to the commonest groups. Other entries are updated atomically.
 */
#ifndef STRATA_ENGINE_CPU_GROUPING_H
#define STRATA_ENGINE_CPU_GROUPING_H

#include "engine/backend/cpu/batch.h"

#define MAX_ENTRY_CLAIM 63

void grouping_add(Batch *batch, const Grouping *grouping);

/* Merges the seat's own accumulators into the table. Seats may do so at the same time. */
void grouping_finish(Seat *seat, const Grouping *grouping);

#endif
