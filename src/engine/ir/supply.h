/*
 * Brings a pass's columns to its machine, and runs it. What is not resident there is read where it lies in
 * host memory if few rows need it, and otherwise streamed: the pass then runs in waves of segments.
 */
#ifndef STRATA_ENGINE_PASS_SUPPLY_H
#define STRATA_ENGINE_PASS_SUPPLY_H

#include "engine/backend/gpu/placement.h"
#include "engine/ir/pass.h"

typedef struct Supply {
    ScanColumn *column;
    const ColumnChunks *chunks; /* NULL if they come from the table, wave by wave */
    const PlacedColumn *tops;   /* on a device: either may be NULL */
    const PlacedColumn *placed;
    const ChunkReader *readers; /* for all segments, where nothing is streamed */
    double top_share;           /* of the rows, how many are expected to read each part */
    double rest_share;
    bool stays; /* later stages have Texts that point into its chunks */
    bool streams_tops;
    bool streams_rests;
} Supply;

static inline u64 supply_streamed_bytes(const Supply *supply)
{
    const ColumnView *view = supply->column->view;
    return supply->streams_tops * view->top_bytes + supply->streams_rests * (view->bytes - view->top_bytes);
}

void supply_and_run(Pass *pass, Outcome *outcome);

/* waves.c */
void waves_run(Pass *pass, const Supply *supplies, Outcome *outcome);

#endif
