/* Combines the tiles' profiles into the header and sections that the encoder would have written. */
#include "common/format/chunk_shell.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/format/encoding.h"
#include "common/format/nulls.h"

/* A listed row takes at least 24 bits, and a list must halve the size. */
#define BITS_PER_CHANGE 48

static bool has_codes(const TileProfile *tile)
{
    return tile->min <= tile->max;
}

static CodeProfile combine(const TileProfile *tiles, u32 rows)
{
    CodeProfile profile = {
        .rows = rows, .tiles = (u32)tiles_for(rows), .min = I64_MAX, .max = I64_MIN, .sorted = true};
    for (const TileProfile *tile = tiles; tile < tiles + profile.tiles; tile++) {
        profile.min = tile->min < profile.min ? tile->min : profile.min;
        profile.max = tile->max > profile.max ? tile->max : profile.max;
        profile.sorted &= tile->falls == 0;
    }
    for (const TileProfile *tile = tiles; tile < tiles + profile.tiles; tile++) {
        if (!has_codes(tile))
            continue;
        u64 range = (u64)tile->max - (u64)tile->min;
        profile.tile_range = range > profile.tile_range ? range : profile.tile_range;
        profile.divisor = greatest_common_divisor(greatest_common_divisor(profile.divisor, tile->divisor),
                                                  (u64)tile->min - (u64)profile.min);
    }
    if (profile.min > profile.max)
        profile.min = profile.max = 0;
    return profile;
}

static u32 count_nulls(const TileProfile *tiles, u32 rows)
{
    u32 count = 0;
    for (u32 word = 0; word < tiles_for(rows) * TILE_LANES; word++)
        count += bits_set(tiles[word / TILE_LANES].nulls[word % TILE_LANES]);
    return count;
}

static bool write_nulls(Chunk *chunk, const TileProfile *tiles)
{
    bool *nulls = malloc(chunk->summary.rows);
    if (!nulls)
        return false;
    for (u32 row = 0; row < chunk->summary.rows; row++)
        nulls[row] = mask_test(tiles[row / TILE_ROWS].nulls, row % TILE_ROWS);
    nulls_write(nulls, chunk);
    free(nulls);
    return true;
}

Chunk *chunk_shell_create(const TileProfile *tiles, u32 rows, u8 scale, const EncodeOptions *options)
{
    assert(rows <= SEGMENT_MAX_ROWS && scale <= CHUNK_MAX_SCALE);
    CodeProfile profile = combine(tiles, rows);
    u32 nulls = count_nulls(tiles, rows);
    Chunk header = {.summary = {.min = profile.min,
                                .max = profile.max,
                                .rows = rows,
                                .nulls = nulls,
                                .kind = CHUNK_CODES,
                                .scale = scale,
                                .sorted = profile.sorted && nulls == 0},
                    .codes = packed_plan(&profile, options)};
    header.null_form = nulls_choose_form(&header.summary);
    Chunk *chunk = chunk_allocate(&header);
    if (!chunk || (nulls && !write_nulls(chunk, tiles))) {
        free(chunk);
        return NULL;
    }
    ChunkLayout layout = chunk_layout(chunk);
    u64 *offsets = section_at(chunk, &layout, SECTION_TILE_OFFSETS);
    for (u32 i = 0; offsets && i < profile.tiles; i++)
        offsets[i] = has_codes(&tiles[i]) ? ((u64)tiles[i].min - (u64)profile.min) / header.codes.step : 0;
    return chunk;
}

u64 chunk_shell_max_size(u32 rows)
{
    Chunk header = {.summary = {.rows = rows, .nulls = 1},
                    .codes = {.approximation_bits = 32, .residual_bits = 32, .tile_offsets = true}};
    return chunk_layout(&header).start[SECTION_COUNT];
}

bool chunk_shell_is_wasteful(const Chunk *shell, const TileProfile *tiles)
{
    u64 changes = 0, rows = shell->summary.rows;
    for (u32 i = 0; i < tiles_for(rows); i++)
        changes += tiles[i].changes;
    return changes * BITS_PER_CHANGE < rows * (shell->codes.approximation_bits + shell->codes.residual_bits);
}

void chunk_shell_fill(Chunk *shell, const void *image)
{
    ChunkLayout layout = chunk_layout(shell);
    u64 start = layout.start[SECTION_APPROXIMATION];
    memcpy((char *)shell + start, (const char *)image + start, layout.start[SECTION_RESIDUAL + 1] - start);
    shell->checksum = chunk_checksum(shell);
}
