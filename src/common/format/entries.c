/* Compresses, checks and opens a chunk's entries. Blocks are cut at fixed sizes, so an entry may
 * span many. */
#include "common/format/entries.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zdict.h>
#include <zstd_errors.h>

#include "common/plane/vector.h"

#define COMPRESSION_LEVEL 1
#define UNCOMPRESSED_MAX_BYTES 1024
#define SHORT_ENTRY_BLOCK_BITS 14

/* With a primer, blocks of the least size compress as well as those do, and a row costs a quarter to read. */
#define LEAST_PRIMED_BYTES (1 << 20)
#define PRIMED_LEVEL 3 /* finds a tenth more in the primer, for as much more time */
#define PRIMER_PIECES 16
#define PRIMER_PIECE_BYTES 768
#define PRIMER_ROOM (PRIMER_PIECES * PRIMER_PIECE_BYTES + 1024) /* for its tables of frequencies too */
#define SAMPLED_BLOCKS 32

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

static char *spread_sample(const char *bytes, u32 total, u32 pieces, u32 piece_bytes, u32 skipped)
{
    char *sample = malloc((size_t)pieces * piece_bytes);
    for (u32 i = 0; sample && i < pieces; i++)
        memcpy(sample + i * piece_bytes, bytes + (u64)i * (total / pieces) + skipped, piece_bytes);
    return sample;
}

/* False when out of memory. Bytes that zstd can learn nothing from get none. */
static bool make_primer(StoredEntries *stored, const EntryList *list)
{
    EntriesForm *form = &stored->form;
    if (form->bytes < LEAST_PRIMED_BYTES || form->bytes / list->count > 1U << MIN_BLOCK_BITS)
        return true;
    size_t sizes[SAMPLED_BLOCKS];
    for (u32 i = 0; i < SAMPLED_BLOCKS; i++)
        sizes[i] = 1 << MIN_BLOCK_BITS;
    char *pieces = spread_sample(list->bytes, form->bytes, PRIMER_PIECES, PRIMER_PIECE_BYTES, 0);
    char *blocks = spread_sample(list->bytes, form->bytes, SAMPLED_BLOCKS, sizes[0], sizes[0]);
    stored->primer = malloc(PRIMER_ROOM);
    bool has_memory = pieces && blocks && stored->primer;
    size_t size = has_memory ? ZDICT_finalizeDictionary(stored->primer, PRIMER_ROOM, pieces,
                                                        PRIMER_PIECES * PRIMER_PIECE_BYTES, blocks, sizes,
                                                        SAMPLED_BLOCKS, (ZDICT_params_t){PRIMED_LEVEL})
                             : 0;
    if (has_memory && !ZDICT_isError(size)) {
        form->primer_bytes = (u16)size;
        form->block_bits = MIN_BLOCK_BITS;
    }
    free(pieces);
    free(blocks);
    return has_memory;
}

static ZSTD_CCtx *compressor_for(const StoredEntries *stored)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return NULL;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
                           stored->form.primer_bytes ? PRIMED_LEVEL : COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_dictIDFlag, 0);
    if (!ZSTD_isError(ZSTD_CCtx_loadDictionary(context, stored->primer, stored->form.primer_bytes)))
        return context;
    ZSTD_freeCCtx(context);
    return NULL;
}

static bool compress_blocks(StoredEntries *stored, const char *bytes, ZSTD_CCtx *context)
{
    EntriesForm *form = &stored->form;
    for (u32 block = 0; block < entry_blocks(form); block++) {
        const char *from = bytes + ((u64)block << form->block_bits);
        char *to = stored->blocks + form->stored_bytes;
        u32 length = entries_block_length(form, block);
        size_t written = ZSTD_compress2(context, to, length - 1, from, length);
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
    if (!make_primer(stored, list))
        return false;
    stored->block_offsets = calloc(entry_blocks(&stored->form) + 1ULL, sizeof(u32));
    stored->blocks = malloc(stored->form.bytes + 1ULL);
    ZSTD_CCtx *context = compressor_for(stored);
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
    if (form->primer_bytes)
        memcpy(section_at(chunk, &layout, SECTION_PRIMER), stored->primer, form->primer_bytes);
    memcpy(bytes, stored->blocks, form->stored_bytes);
}

void entries_free(StoredEntries *stored)
{
    free(stored->block_offsets);
    free(stored->primer);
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

const char *entries_load_primer(const EntriesForm *form, const char *stored, ZSTD_DDict **primer)
{
    errno = 0;
    *primer = form->primer_bytes ? ZSTD_createDDict(stored, form->primer_bytes) : NULL;
    if (*primer || form->primer_bytes == 0)
        return NULL;
    return errno == ENOMEM ? entries_out_of_memory : "the primer does not load";
}

const char *entries_open_block(ZSTD_DCtx *context, const ZSTD_DDict *primer, const char *stored,
                               u32 stored_length, char *out, u32 length)
{
    if (stored_length == length) {
        memcpy(out, stored, length);
        return NULL;
    }
    size_t written = ZSTD_decompress_usingDDict(context, out, length, stored, stored_length, primer);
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

    ZSTD_DDict *primer;
    const char *problem = entries_load_primer(form, section_at(stored, &from, SECTION_PRIMER), &primer);
    if (!problem)
        problem = open_offsets(stored, &from, section_at(opened, &to, SECTION_ENTRY_OFFSETS));
    for (u32 block = 0; !problem && block < entry_blocks(form); block++)
        problem = entries_open_block(
            context, primer, blocks + block_offsets[block], block_offsets[block + 1] - block_offsets[block],
            bytes + ((u64)block << form->block_bits), entries_block_length(form, block));
    ZSTD_freeDDict(primer);
    ZSTD_freeDCtx(context);
    return problem;
}
