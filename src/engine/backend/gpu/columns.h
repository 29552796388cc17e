/* Brings a scan's columns to the card. These are the Device's methods of the same names. */
#ifndef STRATA_ENGINE_BACKEND_GPU_COLUMNS_H
#define STRATA_ENGINE_BACKEND_GPU_COLUMNS_H

#include "engine/backend/gpu/placement.h"
#include "engine/ir/supply.h"

/* A Supply's `placement`. */
typedef struct ColumnPlacement {
    const PlacedColumn *tops; /* either may be NULL */
    const PlacedColumn *placed;
    double top_share; /* of the rows, how many are expected to read each part */
    double rest_share;
    bool streams_tops;
    bool streams_rests;
} ColumnPlacement;

void gpu_place_columns(const Pass *pass, Supply *supplies);
void gpu_release_columns(const Pass *pass, const Supply *supplies);
void gpu_prewarm_column(Query *query, const ColumnChunks *chunks, const ColumnView *view);

#endif
