/* Fetches only the words of a row's code, until several rows of one tile have been read; then decodes it. */
#include "common/format/chunk_cursor.h"

#include <string.h>

#include "common/format/encoding.h"
#include "common/format/entry_cursor.h"
#include "common/format/nulls.h"

#define NO_TILE (~0U)
#define READS_BEFORE_DECODING 12

/* A tile, and the row of words that a decode may read ahead. */
#define TILE_WORDS(width) (((width) + 1ULL) * TILE_LANES)

struct ChunkCursor {
    StoredChunk chunk;
    EntryCursor entries;
    u32 tile; /* of the last row read; what follows is about it */
    u32 reads;
    u32 nulls[TILE_LANES];
    bool decoded;
    i64 *codes;
};

/* One tile of each section, which `codes` reads as a chunk of one tile. */
typedef struct TileCopy {
    Codes codes;
    u64 tile_offset;
    u64 residual[TILE_WORDS(64) / 2];
    u64 values[TILE_ROWS];
    u32 approximation[TILE_WORDS(MAX_APPROXIMATION_BITS)];
    u32 list_starts[2];
    u16 list_rows[TILE_ROWS];
} TileCopy;

const char *chunk_cursor_open(const ChunkSource *source, ChunkCursor **cursor)
{
    Chunk header;
    if (source->size < sizeof(header))
        return "shorter than a header";
    source->read(source->context, 0, sizeof(header), &header);
    const char *problem = chunk_check_header(&header, source->size);
    if (problem)
        return problem;
    *cursor = source->allocate(source->context, sizeof(ChunkCursor));
    **cursor = (ChunkCursor){.chunk = {*source, header, chunk_layout(&header)}, .tile = NO_TILE};
    return NULL;
}

u64 chunk_cursor_opened_size(const ChunkCursor *cursor)
{
    const Chunk *header = &cursor->chunk.header;
    return header->size + (header->entries.block_bits ? header->entries.bytes : 0);
}

static void read_nulls(const StoredChunk *chunk, u32 tile, u32 *mask)
{
    const Chunk *header = &chunk->header;
    if (header->null_form == NULLS_MASKED) {
        stored_read(chunk, SECTION_NULLS, tile * mask_bytes(TILE_ROWS), mask_bytes(TILE_ROWS), mask);
        return;
    }
    u32 rows[MAX_LISTED_NULLS] = {0};
    u32 count = nulls_listed(header);
    stored_read(chunk, SECTION_NULLS, 0, count * sizeof(u32), rows);
    memset(mask, header->null_form == NULLS_LISTED ? 0 : 0xff, mask_bytes(TILE_ROWS));
    for (u32 i = 0; i < count; i++)
        if (rows[i] / TILE_ROWS == tile)
            mask[rows[i] % TILE_LANES] ^= mask_bit(rows[i]);
}

/* The cursor stays usable if a read leaves by longjmp. */
static void enter_tile(ChunkCursor *cursor, u32 tile)
{
    cursor->tile = NO_TILE;
    if (cursor->chunk.header.summary.nulls)
        read_nulls(&cursor->chunk, tile, cursor->nulls);
    cursor->tile = tile;
    cursor->reads = 0;
    cursor->decoded = false;
}

/* Fetches only the words that hold the value. */
static u64 read_plane(const StoredChunk *chunk, Section section, u32 width, u32 row)
{
    if (width == 0)
        return 0;
    u32 lane[TILE_WORDS(64)];
    u32 slot = row % TILE_ROWS / TILE_LANES;
    u32 first = slot * width & ~31U;
    u32 last = (slot * width + width - 1) & ~31U;
    u64 start = (u64)(row / TILE_ROWS) * width * TILE_LANES + row % TILE_LANES + first;
    lane[first] = lane[first + TILE_LANES] = lane[first + 2 * TILE_LANES] = 0;
    stored_read(chunk, section, start * sizeof(u32), (last - first + 1) * sizeof(u32), lane + first);
    return lane_get(lane, width, slot);
}

static u64 read_tile_offset(const StoredChunk *chunk, u32 tile)
{
    u64 offset = 0;
    if (chunk->header.codes.tile_offsets)
        stored_read(chunk, SECTION_TILE_OFFSETS, tile * sizeof(offset), sizeof(offset), &offset);
    return offset;
}

static void copy_plane(const StoredChunk *chunk, Section section, u64 tile_bytes, u32 tile, void *out)
{
    stored_read(chunk, section, tile * tile_bytes, tile_bytes, out);
    memset((char *)out + tile_bytes, 0, TILE_WORDS(0) * sizeof(u32));
}

static const char *copy_list(const StoredChunk *chunk, u32 tile, TileCopy *copy)
{
    const CodesForm *form = &chunk->header.codes;
    u32 *starts = copy->list_starts;
    stored_read(chunk, SECTION_LIST_STARTS, tile * sizeof(u32), sizeof(copy->list_starts), starts);
    u64 first = starts[0];
    u64 count = starts[1] - first;
    if (count > TILE_ROWS || starts[1] > form->value_count)
        return "listed rows out of order";
    stored_read(chunk, SECTION_LIST_ROWS, first * sizeof(u16), count * sizeof(u16), copy->list_rows);
    stored_read(chunk, SECTION_VALUES, first * form->value_bytes, count * form->value_bytes, copy->values);
    starts[0] = 0;
    starts[1] = (u32)count;
    copy->codes.list_starts = starts;
    copy->codes.list_rows = copy->list_rows;
    return encoding_accepts_list(form, copy->list_rows, (u32)count) ? NULL : "listed rows out of order";
}

static ValuesUse values_use(const StoredChunk *chunk)
{
    return encoding_method(chunk->header.codes.encoding)->values;
}

/* A tile's rows may need any part of a table of values, which can be as long as the chunk. */
static bool tiles_stand_alone(const StoredChunk *chunk)
{
    return values_use(chunk) != VALUES_INDEXED;
}

static const char *copy_tile(const StoredChunk *chunk, u32 tile, TileCopy *copy)
{
    const CodesForm *form = &chunk->header.codes;
    copy->codes = encoding_reader(form);
    copy->codes.approximation = copy->approximation;
    copy->codes.residual = (const u32 *)copy->residual;
    copy->codes.tile_offsets = &copy->tile_offset;
    copy->codes.values = copy->values;
    copy->tile_offset = read_tile_offset(chunk, tile);
    copy_plane(chunk, SECTION_APPROXIMATION, form->approximation_bits * (TILE_ROWS / 8ULL), tile,
               copy->approximation);
    copy_plane(chunk, SECTION_RESIDUAL, encoding_tile_bytes(form), tile, copy->residual);

    ValuesUse use = values_use(chunk);
    u64 slot_bytes = (u64)TILE_SLOTS * form->value_bytes;
    if (use == VALUES_PER_SLOT)
        stored_read(chunk, SECTION_VALUES, tile * slot_bytes, slot_bytes, copy->values);
    return use == VALUES_LISTED || use == VALUES_RUNS ? copy_list(chunk, tile, copy) : NULL;
}

static u64 read_packed_offset(const StoredChunk *chunk, u32 row)
{
    const CodesForm *form = &chunk->header.codes;
    u64 top = read_plane(chunk, SECTION_APPROXIMATION, form->approximation_bits, row);
    return read_tile_offset(chunk, row / TILE_ROWS) +
           (top << form->residual_bits | read_plane(chunk, SECTION_RESIDUAL, form->residual_bits, row));
}

static u64 read_indexed_offset(const StoredChunk *chunk, u32 row)
{
    const CodesForm *form = &chunk->header.codes;
    u64 value = 0;
    u64 position = read_plane(chunk, SECTION_RESIDUAL, form->residual_bits, row);
    stored_read(chunk, SECTION_VALUES, position * form->value_bytes, form->value_bytes, &value);
    return array_get(&value, form->value_bytes, 0);
}

static const char *read_single_code(const StoredChunk *chunk, u32 row, i64 *code)
{
    const CodesForm *form = &chunk->header.codes;
    if (form->encoding == ENCODING_PACKED || !tiles_stand_alone(chunk)) {
        u64 offset =
            tiles_stand_alone(chunk) ? read_packed_offset(chunk, row) : read_indexed_offset(chunk, row);
        *code = (i64)((u64)form->reference + form->step * offset);
        return NULL;
    }
    TileCopy copy;
    const char *problem = copy_tile(chunk, row / TILE_ROWS, &copy);
    if (!problem)
        *code = codes_get_unpacked(&copy.codes, row % TILE_ROWS);
    return problem;
}

static const char *decode_tile(ChunkCursor *cursor)
{
    TileCopy copy;
    const char *problem = copy_tile(&cursor->chunk, cursor->tile, &copy);
    if (problem)
        return problem;
    if (!cursor->codes)
        cursor->codes = stored_allocate(&cursor->chunk, TILE_ROWS * sizeof(i64));
    codes_decode_tile(&copy.codes, 0, cursor->codes);
    cursor->decoded = true;
    return NULL;
}

static const char *read_code(ChunkCursor *cursor, u32 row, i64 *code)
{
    if (!cursor->decoded && (cursor->reads++ < READS_BEFORE_DECODING || !tiles_stand_alone(&cursor->chunk)))
        return read_single_code(&cursor->chunk, row, code);
    const char *problem = cursor->decoded ? NULL : decode_tile(cursor);
    if (!problem)
        *code = cursor->codes[row % TILE_ROWS];
    return problem;
}

const char *chunk_cursor_read(ChunkCursor *cursor, u32 row, ChunkRow *out)
{
    const StoredChunk *chunk = &cursor->chunk;
    const ChunkSummary *summary = &chunk->header.summary;
    if (row >= summary->rows)
        return "no such row";
    if (cursor->tile != row / TILE_ROWS)
        enter_tile(cursor, row / TILE_ROWS);

    *out = (ChunkRow){.is_null = mask_test(cursor->nulls, row % TILE_ROWS),
                      .kind = summary->kind,
                      .scale = summary->scale,
                      .display_scale = summary->scale};
    if (out->is_null)
        return NULL;
    if (chunk->header.display_scale_bits)
        out->display_scale = read_plane(chunk, SECTION_DISPLAY_SCALES, chunk->header.display_scale_bits, row);
    if (out->display_scale > out->scale)
        return "a row shows more digits than are stored";
    if (summary->kind == CHUNK_BYTES && !summary->dictionary)
        return entry_cursor_read(&cursor->entries, chunk, row, out);
    const char *problem = read_code(cursor, row, &out->code);
    if (problem)
        return problem;
    if (out->code < summary->min || out->code > summary->max)
        return "a code lies outside the chunk's bounds";
    return summary->kind == CHUNK_BYTES ? entry_cursor_read(&cursor->entries, chunk, (u32)out->code, out)
                                        : NULL;
}
