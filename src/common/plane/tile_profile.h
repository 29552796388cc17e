/* What whoever packs planes elsewhere, as a GPU does, first finds out about each tile of codes. */
#ifndef STRATA_COMMON_PLANE_TILE_PROFILE_H
#define STRATA_COMMON_PLANE_TILE_PROFILE_H

#include "common/plane/plane.h"

typedef struct TileProfile {
    i64 min;
    i64 max;     /* below min if every row is NULL */
    u64 divisor; /* of all differences; 0 for a constant */
    u32 changes; /* rows whose code is not that of the row before */
    u32 falls;   /* rows whose code is less */
    u32 nulls[TILE_LANES];
} TileProfile;

PORTABLE u64 greatest_common_divisor(u64 a, u64 b)
{
    while (b) {
        u64 rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
