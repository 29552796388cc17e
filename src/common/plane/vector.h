/* Host-only help for loops over a whole tile. */
#ifndef STRATA_COMMON_PLANE_VECTOR_H
#define STRATA_COMMON_PLANE_VECTOR_H

#include "common/plane/plane.h"

/* The loader picks a clone before ThreadSanitizer has started, which that cannot survive. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define TILE_LOOP static __attribute__((target_clones("avx2", "default")))
#else
#define TILE_LOOP static
#endif

/* Unpacks all 1024 rows of one tile of a plane up to 32 bits wide, in row order. */
void plane_unpack_tile(const u32 *tile, u32 width, u32 *out);

/* `values` are 1024 numbers below 2^width, in row order; `tile` is zeroed. `width` is 0 to 32. */
void plane_pack_tile(const u32 *values, u32 width, u32 *tile);

/* The same pair for widths from 0 to 64. Packing takes bits `shift` and up of each value. */
void plane_pack_wide_tile(const u64 *values, u32 shift, u32 width, u32 *tile);
void plane_unpack_wide_tile(const u32 *tile, u32 width, u64 *out);

#endif
