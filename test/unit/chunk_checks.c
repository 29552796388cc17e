/* Reads chunks through every reader, and compares what they give. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/format/chunk_layout.h"
#include "test/unit/check.h"
#include "test/unit/columns.h"

/* Damaged headers that claim more are not opened: it would only test the allocator. */
#define LARGEST_ENTRY_BYTES (16 << 20)
#define CURSOR_PLACES 24
#define CURSOR_RUN_ROWS 20 /* enough to make the cursor decode a tile */

typedef struct MemorySource {
    ChunkSource source;
    const char *bytes;
    void **allocations;
    u32 allocation_count;
    void (*release)(void *);
    void *released;
} MemorySource;

static void read_memory(void *context, u64 offset, u64 length, void *out)
{
    const MemorySource *memory = context;
    CHECK(offset <= memory->source.size && length <= memory->source.size - offset);
    memcpy(out, memory->bytes + offset, length);
}

static void *allocate(void *context, u64 size)
{
    MemorySource *memory = context;
    void **allocations = realloc(memory->allocations, (memory->allocation_count + 1) * sizeof(void *));
    CHECK(allocations);
    memory->allocations = allocations;
    return memory->allocations[memory->allocation_count++] = malloc(size);
}

/* After a failure the cursor may ask again. It then holds nothing from before. */
static void release_at_end(void *context, void (*release)(void *), void *argument)
{
    MemorySource *memory = context;
    CHECK(!memory->released || !*(void **)memory->released);
    memory->release = release;
    memory->released = argument;
}

static ChunkRow row_of(const ChunkReader *reader, u32 row)
{
    ChunkRow found = {.is_null = chunk_is_null(reader, row),
                      .display_scale = chunk_display_scale(reader, row),
                      .code = codes_get(&reader->codes, row)};
    if (reader->entry_offsets) {
        const u32 *offsets = reader->entry_offsets + chunk_entry_of(reader, row);
        CHECK(offsets[0] <= offsets[1]);
        found.bytes = reader->entry_bytes + offsets[0];
        found.length = offsets[1] - offsets[0];
    }
    return found;
}

static void check_same(const ChunkRow *a, const ChunkRow *b)
{
    CHECK(a->is_null == b->is_null);
    if (a->is_null)
        return;
    CHECK(a->display_scale == b->display_scale);
    if (a->bytes)
        CHECK(a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0);
    else
        CHECK(a->code == b->code);
}

/* Reads runs of rows through one cursor, last run first. Without `reader` the bytes are damaged, and any
 * answer will do. */
static void check_cursor(const void *bytes, u64 size, u32 rows, const ChunkReader *reader)
{
    MemorySource memory = {
        .source = {size, read_memory, allocate, release_at_end, &memory, ZSTD_createDCtx()}, .bytes = bytes};
    ChunkCursor *cursor;
    bool opened = !chunk_cursor_open(&memory.source, &cursor);
    CHECK(opened || !reader);
    for (u32 place = CURSOR_PLACES; opened && rows > 0 && place-- > 0;) {
        u32 first = (u32)((rows - 1ULL) * place / (CURSOR_PLACES - 1));
        for (u32 row = first; row < rows && row < first + (place % 2 ? CURSOR_RUN_ROWS : 1); row++) {
            ChunkRow found;
            const char *problem = chunk_cursor_read(cursor, row, &found);
            if (!reader)
                continue;
            ChunkRow expected = row_of(reader, row);
            CHECK(!problem);
            check_same(&expected, &found);
        }
    }
    if (memory.release)
        memory.release(memory.released);
    ZSTD_freeDCtx(memory.source.zstd_context);
    while (memory.allocation_count)
        free(memory.allocations[--memory.allocation_count]);
    free(memory.allocations);
}

/* What kernels rely on. */
static void check_promises(const Chunk *opened)
{
    const ChunkSummary *summary = chunk_summary(opened);
    ChunkReader reader = chunk_reader(opened, opened);
    i64 decoded[TILE_ROWS] = {0};
    i64 previous = I64_MIN;
    u32 nulls = 0;
    CHECK(!chunk_verify(opened, chunk_size(opened)));
    for (u32 row = 0; row < tiles_for(summary->rows) * TILE_ROWS; row++) {
        if (row % TILE_ROWS == 0)
            codes_decode_tile(&reader.codes, row / TILE_ROWS, decoded);
        CHECK(decoded[row % TILE_ROWS] == codes_get(&reader.codes, row));
        if (row >= summary->rows)
            continue;
        ChunkRow found = row_of(&reader, row);
        CHECK(found.code >= summary->min && found.code <= summary->max);
        CHECK(!summary->sorted || found.code >= previous);
        CHECK(found.display_scale <= summary->scale);
        CHECK(!found.bytes ||
              found.bytes + found.length + ENTRY_PADDING <= (const char *)opened + chunk_size(opened));
        previous = found.code;
        nulls += found.is_null;
    }
    CHECK(nulls == summary->nulls);
}

static void check_dictionary_order(const ChunkReader *reader, u32 entries)
{
    for (const u32 *at = reader->entry_offsets; at + 1 < reader->entry_offsets + entries; at++) {
        u32 first = at[1] - at[0];
        u32 second = at[2] - at[1];
        int order =
            memcmp(reader->entry_bytes + at[0], reader->entry_bytes + at[1], first < second ? first : second);
        CHECK(order < 0 || (order == 0 && first < second));
    }
}

static void check_values(const ColumnValues *values, const ChunkSummary *summary, const ChunkReader *reader)
{
    bool seen_min = false;
    bool seen_max = false;
    CHECK(summary->rows == values->rows && summary->kind == values->kind && summary->scale == values->scale);
    for (u32 row = 0; row < values->rows; row++) {
        ChunkRow found = row_of(reader, row);
        ChunkRow expected = {.is_null = values->nulls && values->nulls[row],
                             .display_scale =
                                 values->display_scales ? values->display_scales[row] : values->scale};
        if (values->kind == CHUNK_CODES) {
            expected.code = values->codes[row];
        } else {
            expected.bytes = values->bytes + values->offsets[row];
            expected.length = values->offsets[row + 1] - values->offsets[row];
        }
        check_same(&expected, &found);
        seen_min |= !found.is_null && found.code == summary->min;
        seen_max |= !found.is_null && found.code == summary->max;
    }
    if (summary->nulls == summary->rows)
        CHECK(summary->min == 0 && summary->max == 0);
    else
        CHECK(reader->entry_per_row || (seen_min && seen_max));
}

Chunk *check_round_trip(const ColumnValues *values, const EncodeOptions *options)
{
    const char *problem;
    Chunk *stored = chunk_encode(values, options);
    CHECK(stored && !chunk_verify(stored, chunk_size(stored)));
    CHECK(chunk_estimate(values, options) == chunk_size(stored));
    Chunk *opened = chunk_open(stored, &problem);
    CHECK(opened);

    ChunkReader reader = chunk_reader(opened, opened);
    check_promises(opened);
    check_values(values, chunk_summary(opened), &reader);
    if (chunk_summary(opened)->dictionary)
        check_dictionary_order(&reader, chunk_summary(opened)->entries);
    check_cursor(stored, chunk_size(stored), values->rows, &reader);
    if (opened != stored)
        free(opened);
    return stored;
}

bool check_safe_to_read(const void *bytes, u64 size)
{
    const Chunk *header = bytes;
    const char *problem = chunk_verify(bytes, size);
    if (size >= sizeof(Chunk) && header->entries.bytes > LARGEST_ENTRY_BYTES)
        return false;
    Chunk *opened = problem ? NULL : chunk_open((Chunk *)bytes, &problem);
    if (!opened) {
        CHECK(problem);
        check_cursor(bytes, size, size >= sizeof(Chunk) ? header->summary.rows : 1, NULL);
        return false;
    }
    ChunkReader reader = chunk_reader(opened, opened);
    check_promises(opened);
    check_cursor(bytes, size, header->summary.rows, &reader);
    if (opened != bytes)
        free(opened);
    return true;
}

void reseal(void *bytes, u64 size)
{
    Chunk *chunk = bytes;
    if (size < sizeof(Chunk))
        return;
    chunk->size = size;
    chunk->checksum = chunk_checksum(chunk);
}
