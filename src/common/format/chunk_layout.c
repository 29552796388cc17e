/* Sizes and places a chunk's sections, and checks that a header describes a possible chunk. */
#include "common/format/chunk_layout.h"

#include <stdlib.h>
#include <string.h>

#include "common/format/encoding.h"
#include "common/format/nulls.h"
#include "common/plane/checksum.h"

_Static_assert(sizeof(Chunk) == CHUNK_HEADER_BYTES, "the header has no hidden padding");

static void size_entries(const Chunk *header, u64 *bytes)
{
    const EntriesForm *form = &header->entries;
    u64 entries = header->summary.entries;
    if (form->block_bits == 0) {
        bytes[SECTION_ENTRY_OFFSETS] = (entries ? entries + 1 : 2) * sizeof(u32);
        bytes[SECTION_ENTRY_BYTES] = (u64)form->bytes + ENTRY_PADDING;
        return;
    }
    bytes[SECTION_ENTRY_OFFSETS] = tiles_for(entries) * sizeof(u32);
    bytes[SECTION_ENTRY_LENGTHS] = plane_bytes(entries, form->length_bits);
    bytes[SECTION_BLOCK_OFFSETS] = (entry_blocks(form) + 1ULL) * sizeof(u32);
    bytes[SECTION_PRIMER] = form->primer_bytes;
    bytes[SECTION_ENTRY_BYTES] = form->stored_bytes;
}

ChunkLayout chunk_layout(const Chunk *header)
{
    u32 rows = header->summary.rows;
    u64 bytes[SECTION_COUNT] = {[SECTION_DISPLAY_SCALES] = plane_bytes(rows, header->display_scale_bits)};
    if (header->summary.nulls)
        bytes[SECTION_NULLS] =
            header->null_form == NULLS_MASKED ? mask_bytes(rows) : nulls_listed(header) * sizeof(u32);
    encoding_size_sections(&header->codes, rows, bytes);
    if (header->summary.kind == CHUNK_BYTES)
        size_entries(header, bytes);

    ChunkLayout layout = {{sizeof(Chunk)}};
    for (int section = 0; section < SECTION_COUNT; section++)
        layout.start[section + 1] =
            layout.start[section] + ((bytes[section] + SECTION_ALIGNMENT - 1) & ~(SECTION_ALIGNMENT - 1ULL));
    return layout;
}

/* Loading a bool that holds another byte is undefined. */
static bool is_boolean(const bool *flag)
{
    return *(const u8 *)flag <= 1;
}

static const char *check_entries_form(const Chunk *header)
{
    const ChunkSummary *summary = &header->summary;
    const EntriesForm *form = &header->entries;
    if (summary->kind == CHUNK_CODES)
        return summary->entries || summary->dictionary || form->block_bits ? "entries among codes" : NULL;
    if (summary->dictionary ? summary->entries > summary->rows : summary->entries != summary->rows)
        return "wrong number of entries";
    if (summary->entries == 0 && summary->nulls != summary->rows)
        return "values without entries";
    if (summary->min != 0 || summary->max != (summary->entries ? summary->entries - 1 : 0))
        return "bounds differ from the entries";
    if (form->length_bits > 32 || (form->primer_bytes && !form->block_bits) ||
        (form->block_bits && (form->block_bits < MIN_BLOCK_BITS || form->block_bits > MAX_BLOCK_BITS)))
        return "impossible form of entries";
    return NULL;
}

const char *chunk_check_header(const Chunk *header, u64 size)
{
    const ChunkSummary *summary = &header->summary;
    const CodesForm *codes = &header->codes;
    if (header->version != CHUNK_VERSION)
        return "unknown format version";
    if (!is_boolean(&summary->sorted) || !is_boolean(&summary->dictionary) ||
        !is_boolean(&codes->tile_offsets) || !is_boolean(&codes->single_precision) ||
        summary->kind > CHUNK_BYTES)
        return "impossible flags";
    if (summary->rows > SEGMENT_MAX_ROWS || summary->nulls > summary->rows)
        return "impossible row count";
    if (header->null_form != NULLS_MASKED && header->null_form != nulls_choose_form(summary))
        return "impossible form of NULLs";
    if (summary->min > summary->max)
        return "minimum above maximum";
    if (summary->scale > CHUNK_MAX_SCALE || header->display_scale_bits > bits_for(CHUNK_MAX_SCALE))
        return "impossible scale";
    if (!encoding_accepts(codes, summary->rows) ||
        (codes->encoding != ENCODING_DECIMAL && codes->reference != summary->min))
        return "impossible form of codes";
    const char *problem = check_entries_form(header);
    if (problem)
        return problem;
    if (header->size != size || chunk_layout(header).start[SECTION_COUNT] != size)
        return "wrong size";
    return NULL;
}

Chunk *chunk_allocate(const Chunk *header)
{
    u64 size = chunk_layout(header).start[SECTION_COUNT];
    Chunk *chunk = aligned_alloc(SECTION_ALIGNMENT, size);
    if (!chunk)
        return NULL;
    memset(chunk, 0, size);
    memcpy(chunk, header, sizeof(Chunk));
    chunk->version = CHUNK_VERSION;
    chunk->size = size;
    return chunk;
}

u64 chunk_checksum(const Chunk *chunk)
{
    u64 seed = checksum_bytes(chunk, offsetof(Chunk, checksum), 0);
    return checksum_bytes(&chunk->size, chunk->size - offsetof(Chunk, size), seed);
}

bool offsets_span(const u32 *offsets, u32 count, u32 total)
{
    bool ascending = true;
    for (u32 i = 0; i < count; i++)
        ascending &= offsets[i] <= offsets[i + 1];
    return ascending && offsets[0] == 0 && offsets[count] == total;
}
