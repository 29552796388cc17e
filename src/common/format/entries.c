/* Compresses, checks and opens a chunk's entries. Blocks are cut at fixed sizes, so an entry may
 * span many. */
#include "common/format/entries.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/plane/vector.h"

#define COMPRESSION_LEVEL 1
#define UNCOMPRESSED_MAX_BYTES 1024
#define SHORT_ENTRY_BLOCK_BITS 14

const char entries_out_of_memory[] = "out of memory";

u32 entries_block_length(const EntriesForm *form, u32 block)
{
    u32 rest = form->bytes - (block << form->block_bits);
    return rest >> form->block_bits ? 1U << form->block_bits : rest;
}

static EntriesForm choose_form(const EntryList *list)
{
    EntriesForm form = {.bytes = list->offsets[list->count]};
    if (form.bytes + (u64)list->count * sizeof(u32) <= UNCOMPRESSED_MAX_BYTES)
        return form;

    u32 longest = 0;
    form.shortest = ~0U;
    for (u32 i = 0; i < list->count; i++) {
        u32 length = list->offsets[i + 1] - list->offsets[i];
        longest = length > longest ? length : longest;
        form.shortest = length < form.shortest ? length : form.shortest;
    }
    form.length_bits = bits_for(longest - form.shortest);
    /* Reading a long entry opens that many bytes anyway. */
    u32 bits = bits_for(form.bytes / list->count);
    bits = bits > SHORT_ENTRY_BLOCK_BITS ? bits : SHORT_ENTRY_BLOCK_BITS;
    form.block_bits = bits < MAX_BLOCK_BITS ? bits : MAX_BLOCK_BITS;
    return form;
}

static bool compress_blocks(StoredEntries *stored, const char *bytes, ZSTD_CCtx *context)
{
    EntriesForm *form = &stored->form;
    for (u32 block = 0; block < entry_blocks(form); block++) {
        const char *from = bytes + ((u64)block << form->block_bits);
        char *to = stored->blocks + form->stored_bytes;
        u32 length = entries_block_length(form, block);
        size_t written = ZSTD_compressCCtx(context, to, length - 1, from, length, COMPRESSION_LEVEL);
        if (ZSTD_getErrorCode(written) == ZSTD_error_memory_allocation)
            return false;
        if (ZSTD_isError(written)) {
            memcpy(to, from, length);
            written = length;
        }
        form->stored_bytes += written;
        stored->block_offsets[block + 1] = form->stored_bytes;
    }
    return true;
}

bool entries_compress(StoredEntries *stored, const EntryList *list)
{
    *stored = (StoredEntries){.form = choose_form(list)};
    if (stored->form.block_bits == 0)
        return true;
    stored->block_offsets = calloc(entry_blocks(&stored->form) + 1ULL, sizeof(u32));
    stored->blocks = malloc(stored->form.bytes + 1ULL);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool done =
        stored->block_offsets && stored->blocks && context && compress_blocks(stored, list->bytes, context);
    ZSTD_freeCCtx(context);
    return done;
}

void entries_write(const StoredEntries *stored, const EntryList *list, Chunk *chunk)
{
    const EntriesForm *form = &stored->form;
    ChunkLayout layout = chunk_layout(chunk);
    u32 *offsets = section_at(chunk, &layout, SECTION_ENTRY_OFFSETS);
    u32 *plane = section_at(chunk, &layout, SECTION_ENTRY_LENGTHS);
    char *bytes = (char *)chunk + layout.start[SECTION_ENTRY_BYTES];
    if (form->block_bits == 0) {
        memcpy(offsets, list->offsets, (list->count + 1ULL) * sizeof(u32));
        memcpy(bytes, list->bytes, form->bytes);
        return;
    }
    for (u32 tile = 0; tile < tiles_for(list->count); tile++) {
        const u32 *from = list->offsets + (u64)tile * TILE_ROWS;
        u32 lengths[TILE_ROWS] = {0};
        for (u32 i = 0, count = rows_in_tile(list->count, tile); i < count; i++)
            lengths[i] = from[i + 1] - from[i] - form->shortest;
        offsets[tile] = from[0];
        if (plane)
            plane_pack_tile(lengths, form->length_bits, (u32 *)plane_tile(plane, form->length_bits, tile));
    }
    memcpy(section_at(chunk, &layout, SECTION_BLOCK_OFFSETS), stored->block_offsets,
           (entry_blocks(form) + 1ULL) * sizeof(u32));
    memcpy(bytes, stored->blocks, form->stored_bytes);
}

void entries_free(StoredEntries *stored)
{
    free(stored->block_offsets);
    free(stored->blocks);
}

const char *entries_verify(const Chunk *chunk)
{
    const EntriesForm *form = &chunk->entries;
    ChunkLayout layout = chunk_layout(chunk);
    if (form->block_bits)
        return offsets_span(section_at(chunk, &layout, SECTION_BLOCK_OFFSETS), entry_blocks(form),
                            form->stored_bytes)
                   ? NULL
                   : "block offsets out of order";
    u32 count = chunk->summary.entries ? chunk->summary.entries : 1;
    return offsets_span(section_at(chunk, &layout, SECTION_ENTRY_OFFSETS), count, form->bytes)
               ? NULL
               : "entry offsets out of order";
}

const char *entries_open_block(void *context, const char *stored, u32 stored_length, char *out, u32 length)
{
    if (stored_length == length) {
        memcpy(out, stored, length);
        return NULL;
    }
    size_t written = context ? ZSTD_decompressDCtx(context, out, length, stored, stored_length)
                             : ZSTD_decompress(out, length, stored, stored_length);
    if (ZSTD_getErrorCode(written) == ZSTD_error_memory_allocation)
        return entries_out_of_memory;
    return written == length ? NULL : "a block does not decompress";
}

static const char *open_offsets(const Chunk *stored, const ChunkLayout *layout, u32 *offsets)
{
    const EntriesForm *form = &stored->entries;
    const u32 *tile_starts = section_at(stored, layout, SECTION_ENTRY_OFFSETS);
    const u32 *plane = (const u32 *)((const char *)stored + layout->start[SECTION_ENTRY_LENGTHS]);
    u64 end = 0;
    for (u32 tile = 0; tile < tiles_for(stored->summary.entries); tile++) {
        u32 lengths[TILE_ROWS];
        if (tile_starts[tile] != end)
            return "entry offsets differ from their lengths";
        plane_unpack_tile(plane_tile(plane, form->length_bits, tile), form->length_bits, lengths);
        for (u32 i = 0, count = rows_in_tile(stored->summary.entries, tile); i < count; i++) {
            end += (u64)form->shortest + lengths[i];
            *++offsets = (u32)end;
        }
    }
    return end == form->bytes ? NULL : "entry lengths differ from their total";
}

const char *entries_open(const Chunk *stored, Chunk *opened)
{
    const EntriesForm *form = &stored->entries;
    ChunkLayout from = chunk_layout(stored);
    ChunkLayout to = chunk_layout(opened);
    const u32 *block_offsets = section_at(stored, &from, SECTION_BLOCK_OFFSETS);
    const char *blocks = (const char *)stored + from.start[SECTION_ENTRY_BYTES];
    char *bytes = section_at(opened, &to, SECTION_ENTRY_BYTES);
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        return entries_out_of_memory;

    const char *problem = open_offsets(stored, &from, section_at(opened, &to, SECTION_ENTRY_OFFSETS));
    for (u32 block = 0; !problem && block < entry_blocks(form); block++)
        problem = entries_open_block(
            context, blocks + block_offsets[block], block_offsets[block + 1] - block_offsets[block],
            bytes + ((u64)block << form->block_bits), entries_block_length(form, block));
    ZSTD_freeDCtx(context);
    return problem;
}
