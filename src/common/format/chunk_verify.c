/* Checks a stored chunk. Kernels trust what passes: they index arrays by its codes and scales. */
#include <assert.h>

#include "common/format/encoding.h"
#include "common/format/entries.h"
#include "common/format/nulls.h"
#include "common/plane/vector.h"

TILE_LOOP bool codes_within(const i64 *codes, i64 min, i64 max)
{
    i64 outside = 0;
    for (u32 row = 0; row < TILE_ROWS; row++)
        outside |= -(i64)(codes[row] < min) | -(i64)(codes[row] > max);
    return !outside;
}

TILE_LOOP u32 greatest_of(const u32 *values, size_t count)
{
    u32 greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = values[i] > greatest ? values[i] : greatest;
    return greatest;
}

/* Most chunks are of this kind, and it needs no decoding to 64 bits. */
static bool narrow_codes_within(const ChunkSummary *summary, const Codes *codes)
{
    u64 span = ((u64)summary->max - (u64)summary->min) / codes->step;
    for (u32 tile = 0; tile < tiles_for(summary->rows); tile++) {
        _Alignas(64) u32 values[TILE_ROWS];
        u64 offset = codes->tile_offsets ? codes->tile_offsets[tile] : 0;
        codes_unpack_narrow_tile(codes, tile, values);
        if (offset > span || greatest_of(values, rows_in_tile(summary->rows, tile)) > span - offset)
            return false;
    }
    return true;
}

/* codes[-1] is the code before the tile. */
TILE_LOOP bool codes_ascend(const i64 *codes)
{
    i64 descends = 0;
    for (i32 row = 0; row < TILE_ROWS; row++)
        descends |= -(i64)(codes[row - 1] > codes[row]);
    return !descends;
}

static const char *verify_list(const Chunk *chunk, const Codes *codes)
{
    const u32 *starts = codes->list_starts;
    u32 tiles = (u32)tiles_for(chunk->summary.rows);
    if (!offsets_span(starts, tiles, chunk->codes.value_count))
        return "listed rows out of order";
    for (u32 tile = 0; tile < tiles; tile++)
        if (!encoding_accepts_list(&chunk->codes, codes->list_rows + starts[tile],
                                   starts[tile + 1] - starts[tile]))
            return "listed rows out of order";
    return NULL;
}

static const char *verify_codes(const ChunkSummary *summary, Codes codes)
{
    static const char *const outside = "a code lies outside the chunk's bounds";
    if (codes_are_narrow(&codes) && !summary->sorted)
        return narrow_codes_within(summary, &codes) ? NULL : outside;
    i64 min = summary->min;
    i64 max = summary->max;
    if (codes.encoding != ENCODING_DECIMAL) {
        /* Checks the offsets instead, which also shows that none wraps. */
        max = (i64)((u64)I64_MIN + ((u64)max - (u64)min) / codes.step);
        min = codes.reference = I64_MIN;
        codes.step = 1;
    }
    i64 buffer[1 + TILE_ROWS] = {I64_MIN};
    i64 *decoded = buffer + 1;
    for (u32 tile = 0; tile < tiles_for(summary->rows); tile++) {
        if (codes.encoding == ENCODING_PACKED && codes.tile_offsets)
            min = (i64)((u64)I64_MIN + codes.tile_offsets[tile]);
        codes_decode_tile(&codes, tile, decoded);
        for (u32 row = rows_in_tile(summary->rows, tile); row < TILE_ROWS; row++)
            decoded[row] = decoded[row - 1];
        if (!codes_within(decoded, min, max))
            return outside;
        if (summary->sorted && !codes_ascend(decoded))
            return "codes out of order";
        buffer[0] = decoded[TILE_ROWS - 1];
    }
    return NULL;
}

static const char *verify_display_scales(const ChunkSummary *summary, const u32 *plane, u32 width)
{
    for (u32 tile = 0; tile < tiles_for(summary->rows); tile++) {
        u32 scales[TILE_ROWS];
        u32 too_large = 0;
        plane_unpack_tile(plane_tile(plane, width, tile), width, scales);
        for (u32 row = 0; row < TILE_ROWS; row++)
            too_large |= scales[row] > summary->scale;
        if (too_large)
            return "a row shows more digits than are stored";
    }
    return NULL;
}

const char *chunk_verify(const void *bytes, u64 size)
{
    assert((size_t)bytes % _Alignof(Chunk) == 0);
    const Chunk *chunk = bytes;
    if (size < sizeof(Chunk))
        return "shorter than a header";
    const char *problem = chunk_check_header(chunk, size);
    if (problem)
        return problem;
    if (chunk->checksum != chunk_checksum(chunk))
        return "wrong checksum";

    ChunkReader reader = chunk_reader(chunk, chunk);
    if (reader.codes.list_starts)
        problem = verify_list(chunk, &reader.codes);
    if (!problem)
        problem = verify_codes(&chunk->summary, reader.codes);
    if (!problem && chunk->summary.nulls)
        problem = nulls_verify(chunk);
    if (!problem && reader.display_scales)
        problem = verify_display_scales(&chunk->summary, reader.display_scales, reader.display_scale_bits);
    if (!problem && chunk->summary.kind == CHUNK_BYTES)
        problem = entries_verify(chunk);
    return problem;
}
