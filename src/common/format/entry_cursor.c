/* Locates a tile of entries, and opens a block, when an entry first needs it. Both are kept. */
#include "common/format/entry_cursor.h"

#include <string.h>

#include "common/format/entries.h"
#include "common/plane/vector.h"

/* Entries that are not compressed are read in blocks too. */
static EntriesForm in_blocks(const StoredChunk *chunk)
{
    EntriesForm form = chunk->header.entries;
    form.block_bits = form.block_bits ? form.block_bits : MIN_BLOCK_BITS;
    return form;
}

static void *allocate_pointers(const StoredChunk *chunk, u64 count)
{
    return memset(stored_allocate(chunk, count * sizeof(void *)), 0, count * sizeof(void *));
}

/* A damaged chunk may give any offsets, so each entry's are checked when it is read. */
static u32 *locate_tile(const StoredChunk *chunk, u32 tile)
{
    const EntriesForm *form = &chunk->header.entries;
    u64 count = rows_in_tile(chunk->header.summary.entries, tile);
    u32 *offsets = stored_allocate(chunk, (count + 1) * sizeof(u32));
    if (form->block_bits == 0) {
        stored_read(chunk, SECTION_ENTRY_OFFSETS, (u64)tile * TILE_ROWS * sizeof(u32),
                    (count + 1) * sizeof(u32), offsets);
        return offsets;
    }
    u32 packed[TILE_ROWS];
    u32 lengths[TILE_ROWS];
    u32 end;
    u64 tile_bytes = (u64)form->length_bits * TILE_ROWS / 8;
    stored_read(chunk, SECTION_ENTRY_OFFSETS, tile * sizeof(u32), sizeof(end), &end);
    stored_read(chunk, SECTION_ENTRY_LENGTHS, tile * tile_bytes, tile_bytes, packed);
    plane_unpack_tile(packed, form->length_bits, lengths);
    offsets[0] = end;
    for (u32 i = 0, shortest = form->shortest; i < count; i++)
        offsets[i + 1] = end += shortest + lengths[i];
    return offsets;
}

static void release_primer(void *primer)
{
    ZSTD_freeDDict(*(ZSTD_DDict **)primer);
}

static const char *start_decompressing(EntryCursor *cursor, const StoredChunk *chunk)
{
    const EntriesForm *form = &chunk->header.entries;
    u32 longest = entries_block_length(form, 0);
    char *room = stored_allocate(chunk, longest > form->primer_bytes ? longest : form->primer_bytes);
    if (form->primer_bytes) {
        ZSTD_DDict **primer = allocate_pointers(chunk, 1);
        chunk->source.at_end(chunk->source.context, release_primer, primer);
        stored_read(chunk, SECTION_PRIMER, 0, form->primer_bytes, room);
        const char *problem = entries_load_primer(form, room, primer);
        if (problem)
            return problem;
        cursor->primer = *primer;
    }
    cursor->compressed = room;
    return NULL;
}

static const char *open_block(EntryCursor *cursor, const StoredChunk *chunk, u32 block, char *out)
{
    EntriesForm form = in_blocks(chunk);
    u32 length = entries_block_length(&form, block);
    if (chunk->header.entries.block_bits == 0) {
        stored_read(chunk, SECTION_ENTRY_BYTES, (u64)block << form.block_bits, length, out);
        return NULL;
    }
    u32 offsets[2];
    stored_read(chunk, SECTION_BLOCK_OFFSETS, block * sizeof(u32), sizeof(offsets), offsets);
    u32 stored_length = offsets[1] - offsets[0];
    if (offsets[0] > offsets[1] || offsets[1] > form.stored_bytes || stored_length > length)
        return "block offsets out of order";
    const char *problem = cursor->compressed ? NULL : start_decompressing(cursor, chunk);
    if (problem)
        return problem;
    stored_read(chunk, SECTION_ENTRY_BYTES, offsets[0], stored_length, cursor->compressed);
    return entries_open_block(chunk->source.zstd_context, cursor->primer, cursor->compressed, stored_length,
                              out, length);
}

static const char *keep_block(EntryCursor *cursor, const StoredChunk *chunk, u32 block)
{
    EntriesForm form = in_blocks(chunk);
    if (!cursor->blocks)
        cursor->blocks = allocate_pointers(chunk, entry_blocks(&form));
    if (cursor->blocks[block])
        return NULL;
    char *opened = stored_allocate(chunk, entries_block_length(&form, block));
    const char *problem = open_block(cursor, chunk, block, opened);
    cursor->blocks[block] = problem ? NULL : opened;
    return problem;
}

/* A block that lies wholly within the entry is of use to no other, and is not kept. */
static const char *join_blocks(EntryCursor *cursor, const StoredChunk *chunk, u32 start, u32 end)
{
    EntriesForm form = in_blocks(chunk);
    if (end - start > cursor->joined_capacity) {
        u64 capacity = end - start > 2 * cursor->joined_capacity ? end - start : 2 * cursor->joined_capacity;
        cursor->joined = stored_allocate(chunk, capacity);
        cursor->joined_capacity = capacity;
    }
    for (char *out = cursor->joined; start < end;) {
        u32 block = start >> form.block_bits;
        u32 length = entries_block_length(&form, block);
        u32 skip = start & low_bits(form.block_bits);
        u32 taken = end - start < length - skip ? end - start : length - skip;
        const char *problem =
            taken == length ? open_block(cursor, chunk, block, out) : keep_block(cursor, chunk, block);
        if (problem)
            return problem;
        if (taken < length)
            memcpy(out, cursor->blocks[block] + skip, taken);
        out += taken;
        start += taken;
    }
    return NULL;
}

const char *entry_cursor_read(EntryCursor *cursor, const StoredChunk *chunk, u32 entry, ChunkRow *out)
{
    u32 tile = entry / TILE_ROWS;
    if (!cursor->offsets)
        cursor->offsets = allocate_pointers(chunk, tiles_for(chunk->header.summary.entries));
    if (!cursor->offsets[tile])
        cursor->offsets[tile] = locate_tile(chunk, tile);
    u32 start = cursor->offsets[tile][entry % TILE_ROWS];
    u32 end = cursor->offsets[tile][entry % TILE_ROWS + 1];
    if (start > end || end > chunk->header.entries.bytes)
        return "entry offsets out of order";
    out->bytes = "";
    out->length = end - start;
    if (start == end)
        return NULL;

    u32 bits = in_blocks(chunk).block_bits;
    u32 block = start >> bits;
    bool in_one = (end - 1) >> bits == block;
    const char *problem = in_one ? keep_block(cursor, chunk, block) : join_blocks(cursor, chunk, start, end);
    if (!problem)
        out->bytes = in_one ? cursor->blocks[block] + (start & low_bits(bits)) : cursor->joined;
    return problem;
}
