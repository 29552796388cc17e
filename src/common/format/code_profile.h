/* One look at a column's codes, from which every encoding is sized and written. */
#ifndef STRATA_COMMON_FORMAT_CODE_PROFILE_H
#define STRATA_COMMON_FORMAT_CODE_PROFILE_H

#include "common/format/chunk.h"

#define SEGMENT_MAX_TILES (SEGMENT_MAX_ROWS / TILE_ROWS)

typedef struct CodeProfile {
    i64 *codes;        /* whole tiles; NULL rows and rows past the end repeat a neighbour */
    const bool *nulls; /* may be NULL */
    u32 rows;
    u32 tiles;
    i64 min;
    i64 max;
    u64 divisor;    /* of all differences; 0 for a constant */
    u64 tile_range; /* the largest difference within a tile */
    bool sorted;
    i64 tile_min[SEGMENT_MAX_TILES];
} CodeProfile;

/* False when out of memory; otherwise the caller frees `codes`. */
bool code_profile_take(CodeProfile *profile, const i64 *codes, const bool *nulls, u32 rows);

/* (code - reference) / step for a whole tile. The step must divide each difference. */
void code_profile_offsets(const CodeProfile *profile, u32 tile, i64 reference, u64 step, u64 *out);

static inline u64 code_profile_step(const CodeProfile *profile)
{
    return profile->divisor ? profile->divisor : 1;
}

static inline u64 code_profile_largest_offset(const CodeProfile *profile)
{
    return ((u64)profile->max - (u64)profile->min) / code_profile_step(profile);
}

/* A tile's offsets from the chunk's minimum, in its own step. */
static inline void code_profile_tile(const CodeProfile *profile, u32 tile, u64 *out)
{
    code_profile_offsets(profile, tile, profile->min, code_profile_step(profile), out);
}

#endif
