/* Packs stored rows into a chunk's planes. A warp takes one tile: first to profile it, later to pack it. */
#ifndef STRATA_CUDA_PLANES_CUH
#define STRATA_CUDA_PLANES_CUH

#include "cuda/plane_job.h"
#include "cuda/primitive.h"
#include "cuda/worker.cuh"

PORTABLE i64 job_field(const PlaneJob &job, const JobField &field, u32 row)
{
    if (!field.width)
        return field.min;
    return word_field(job.memory + (u64)row * job.stride + field.offset, field.width, field.place, field.min);
}

/* False for a NULL, and past the end. */
PORTABLE bool job_code(const PlaneJob &job, u32 row, i64 &code)
{
    if (row >= job.rows || job_field(job, job.null, row))
        return false;
    code = stored_code(job_field(job, job.value, row), job.float_bytes);
    return true;
}

/* Flipping the sign bit turns signed order into the unsigned order of ACCUMULATE_MAX. */
PORTABLE i64 warp_greatest(i64 value)
{
    return (i64)warp_reduce(ACCUMULATE_MAX, value ^ I64_MIN) ^ I64_MIN;
}

PORTABLE u64 tile_divisor(const PlaneJob &job, u32 first, i64 min)
{
    u64 divisor = 0;
    for (u32 row = first; row < first + TILE_ROWS && divisor != 1; row += TILE_LANES) {
        i64 code = 0;
        if (job_code(job, row, code))
            divisor = greatest_common_divisor((u64)code - (u64)min, divisor);
    }
    for (u32 distance = TILE_LANES / 2; distance; distance /= 2)
        divisor = greatest_common_divisor(divisor, __shfl_xor_sync(WHOLE_WARP, divisor, distance));
    return divisor;
}

PORTABLE void profile_tile(const PlaneJob &job, u32 tile)
{
    u32 first = tile * TILE_ROWS + own_lane(), nulls = 0, changes = 0, falls = 0;
    i64 min = I64_MAX, max = I64_MIN;
    for (u32 slot = 0, row = first; slot < TILE_SLOTS && row < job.rows; slot++, row += TILE_LANES) {
        i64 code = 0, before = 0;
        if (!job_code(job, row, code)) {
            nulls |= 1U << slot;
            continue;
        }
        bool follows = row > 0 && job_code(job, row - 1, before);
        changes += !follows || code != before;
        falls += follows && code < before;
        min = code < min ? code : min;
        max = code > max ? code : max;
    }
    min = ~warp_greatest(~min);
    max = warp_greatest(max);
    u64 divisor = tile_divisor(job, first, min);
    u64 counts = warp_reduce(ACCUMULATE_ADD, (u64)falls << 32 | changes);

    TileProfile &profile = job.tiles[tile];
    profile.nulls[own_lane()] = nulls;
    if (own_lane() != 0)
        return;
    profile.min = min;
    profile.max = max;
    profile.divisor = divisor;
    profile.changes = (u32)counts;
    profile.falls = (u32)(counts >> 32);
}

/* Writes a lane's words of one tile. Its 32 values always end with a whole word. */
struct LanePacker {
    u32 *word;
    u32 width;
    u64 pending = 0;
    u32 held = 0;

    __forceinline__ LanePacker(const u32 *plane, u32 bits, u32 tile)
        : word(bits ? (u32 *)plane_tile(plane, bits, tile) + own_lane() : nullptr), width(bits)
    {
    }

    __forceinline__ void put(u64 value)
    {
        for (u32 done = 0; done < width; done += 32) {
            u32 bits = width - done < 32 ? width - done : 32;
            pending |= (value >> done & low_bits(bits)) << held;
            held += bits;
            if (held < 32)
                continue;
            *word = (u32)pending;
            word += TILE_LANES;
            pending >>= 32;
            held -= 32;
        }
    }
};

PORTABLE void pack_tile(const PlaneJob &job, u32 tile)
{
    const Codes &codes = job.codes;
    LanePacker approximations(codes.approximation, codes.approximation_bits, tile);
    LanePacker residuals(codes.residual, codes.residual_bits, tile);
    i64 reference = codes.tile_offsets ? job.tiles[tile].min : codes.reference;
    for (u32 slot = 0; slot < TILE_SLOTS; slot++) {
        i64 code = 0;
        bool present = job_code(job, tile * TILE_ROWS + slot * TILE_LANES + own_lane(), code);
        u64 offset = present ? (u64)code - (u64)reference : 0;
        offset = codes.step == 1 ? offset : offset / codes.step;
        approximations.put(offset >> codes.residual_bits);
        residuals.put(offset);
    }
}

/* For `count` PlaneJobs, which have been profiled if `setting`. */
PORTABLE void make_planes(const PrimitiveLaunch &launch)
{
    for (u64 task = own_warp(); task < launch.count * SEGMENT_TILES; task += warp_count()) {
        const PlaneJob job = ((const PlaneJob *)launch.from)[task / SEGMENT_TILES];
        u32 tile = task % SEGMENT_TILES;
        if (tile * TILE_ROWS >= job.rows)
            continue;
        if (launch.setting)
            pack_tile(job, tile);
        else
            profile_tile(job, tile);
    }
}

#endif
