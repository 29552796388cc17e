/*
 * How a scan's columns reach its device. One that is not resident there is read where it lies if few rows
 * need it, and otherwise streamed: the pass then runs in waves of segments.
 */
#ifndef STRATA_ENGINE_IR_SUPPLY_H
#define STRATA_ENGINE_IR_SUPPLY_H

#include "engine/cache/column_chunks.h"
#include "engine/ir/pass.h"

#define MAX_WAVE_BYTES (32ULL << 20)

typedef struct Supply {
    ScanColumn *column;
    const ColumnChunks *chunks; /* NULL if they come from the table, wave by wave */
    bool stays;                 /* later stages have Texts that point into its chunks */

    /* The device's `place_columns` may change these. */
    const ChunkReader *readers; /* for all segments, where nothing is streamed */
    bool is_streamed;
    u64 streamed_bytes;
    void *placement; /* its own */
} Supply;

typedef struct Wave {
    u64 first; /* segments */
    u64 count;
    u64 first_tile;
    u64 tile_count;
    const ColumnChunks **borrowed; /* by column: those that came from the table */

    /* The device's `stage_wave` may change these. Its copies have landed once `await_wave` returns. */
    const ChunkReader **readers; /* by column, where the wave has its own; from its first segment */
    void *staging;               /* working memory to free after the wave */
} Wave;

#endif
