/* Estimates how many distinct strings some chunks hold, to within a few percent (HyperLogLog). */
#ifndef STRATA_ENGINE_CACHE_DISTINCT_SKETCH_H
#define STRATA_ENGINE_CACHE_DISTINCT_SKETCH_H

#include "common/format/chunk.h"

#define SKETCH_BITS 10

/* Starts as zeros. */
typedef struct DistinctSketch {
    _Atomic u8 ranks[1 << SKETCH_BITS];
} DistinctSketch;

/* Of an opened chunk of strings. Threads may add at the same time. */
void sketch_add_chunk(DistinctSketch *sketch, const Chunk *chunk);

double sketch_count(const DistinctSketch *sketch);

#endif
