/*
 * Which planes of a column stay on the device: approximations first, then the residuals that are used most.
 * The others stay in pinned host memory.
 */
#ifndef STRATA_ENGINE_BACKEND_GPU_PLACEMENT_H
#define STRATA_ENGINE_BACKEND_GPU_PLACEMENT_H

#include "engine/cache/column_chunks.h"

typedef enum Residence {
    RESIDENT_NOTHING,
    RESIDENT_TOPS,
    RESIDENT_WHOLE,
} Residence;

/* Its block has a reader for each segment. Its parts are the copies that it adds, then what it adds
 * them to. */
typedef struct PlacedColumn {
    CacheEntry entry;
    Residence residence;
    u64 bytes; /* of its own copies */
} PlacedColumn;

/*
 * Each returns the column with that much more on the device, held by the query, or NULL if that would push
 * out something of more use. A `prewarming` caller has no need to have used the column before.
 */
const PlacedColumn *place_tops(Query *query, const ColumnChunks *chunks, const ColumnView *view,
                               bool prewarming);
const PlacedColumn *place_rests(Query *query, const ColumnChunks *chunks, const ColumnView *view,
                                const PlacedColumn *tops, bool prewarming);

/* Only the readers, which lead to host memory. */
const PlacedColumn *place_readers(Query *query, const ColumnChunks *chunks, const ColumnView *view);

#endif
