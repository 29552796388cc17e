/* Opens and describes chunks. */
#include <stdlib.h>
#include <string.h>

#include "common/format/encoding.h"
#include "common/format/entries.h"
#include "common/format/nulls.h"

const ChunkSummary *chunk_summary(const Chunk *chunk)
{
    return &chunk->summary;
}

u64 chunk_size(const Chunk *chunk)
{
    return chunk->size;
}

u64 chunk_stated_checksum(const Chunk *chunk)
{
    return chunk->checksum;
}

bool chunk_packed_layout(const Chunk *chunk, PackedLayout *layout)
{
    const CodesForm *form = &chunk->codes;
    if (form->encoding != ENCODING_PACKED)
        return false;
    memset(layout, 0, sizeof(*layout));
    layout->step = form->step;
    layout->approximation_bits = form->approximation_bits;
    layout->residual_bits = form->residual_bits;
    layout->tile_offsets = form->tile_offsets;
    return true;
}

const char *chunk_describe(const void *header, u64 size, ChunkDescription *description)
{
    const Chunk *chunk = header;
    const char *problem = size < sizeof(Chunk) ? "shorter than a header" : chunk_check_header(chunk, size);
    if (problem)
        return problem;
    const CodesForm *form = &chunk->codes;
    *description =
        (ChunkDescription){encoding_name(form->encoding), form->approximation_bits, form->residual_bits};
    if (chunk->summary.kind == CHUNK_BYTES && !chunk->summary.dictionary)
        description->encoding = "strings";
    else if (form->encoding == ENCODING_PACKED && !form->approximation_bits && !form->residual_bits &&
             !form->tile_offsets)
        description->encoding = "constant";
    return NULL;
}

/* Copies the sections from `first` up to but not including `end`. */
static void copy_sections(Chunk *to, const Chunk *from, Section first, Section end)
{
    ChunkLayout source = chunk_layout(from);
    memcpy((char *)to + chunk_layout(to).start[first], (const char *)from + source.start[first],
           source.start[end] - source.start[first]);
}

Chunk *chunk_open(Chunk *stored, const char **problem)
{
    bool compressed = stored->entries.block_bits != 0;
    *problem = NULL;
    if (!compressed && stored->null_form == NULLS_MASKED)
        return stored;

    Chunk header = *stored;
    header.entries = (EntriesForm){.bytes = stored->entries.bytes};
    header.null_form = NULLS_MASKED;
    Chunk *opened = chunk_allocate(&header);
    if (!opened)
        return NULL;
    if (stored->summary.nulls)
        nulls_open(stored, opened);
    copy_sections(opened, stored, SECTION_DISPLAY_SCALES, compressed ? SECTION_ENTRY_OFFSETS : SECTION_COUNT);
    const char *failure = compressed ? entries_open(stored, opened) : NULL;
    if (failure) {
        *problem = failure == entries_out_of_memory ? NULL : failure;
        free(opened);
        return NULL;
    }
    opened->checksum = chunk_checksum(opened);
    return opened;
}

Chunk *chunk_with_entries(const Chunk *opened, const u32 *offsets, const char *bytes)
{
    EntryList list = {.count = opened->summary.entries, .offsets = (u32 *)offsets, .bytes = (char *)bytes};
    Chunk header = *opened;
    header.entries.bytes = offsets[list.count];
    Chunk *copy = chunk_allocate(&header);
    if (!copy)
        return NULL;
    copy_sections(copy, opened, SECTION_NULLS, SECTION_ENTRY_OFFSETS);
    entries_write(&(StoredEntries){header.entries}, &list, copy);
    return copy;
}

ChunkReader chunk_reader(const Chunk *opened, const void *base)
{
    ChunkLayout layout = chunk_layout(opened);
    const char *bytes = base;
    Codes codes = encoding_reader(&opened->codes);
    codes.approximation = (const u32 *)(bytes + layout.start[SECTION_APPROXIMATION]);
    codes.residual = (const u32 *)(bytes + layout.start[SECTION_RESIDUAL]);
    codes.tile_offsets = section_at(base, &layout, SECTION_TILE_OFFSETS);
    codes.list_starts = section_at(base, &layout, SECTION_LIST_STARTS);
    codes.list_rows = (const u16 *)(bytes + layout.start[SECTION_LIST_ROWS]);
    codes.values = bytes + layout.start[SECTION_VALUES];
    return (ChunkReader){
        .codes = codes,
        .nulls = section_at(base, &layout, SECTION_NULLS),
        .display_scales = section_at(base, &layout, SECTION_DISPLAY_SCALES),
        .entry_offsets = section_at(base, &layout, SECTION_ENTRY_OFFSETS),
        .entry_bytes = section_at(base, &layout, SECTION_ENTRY_BYTES),
        .display_scale_bits = opened->display_scale_bits,
        .scale = opened->summary.scale,
        .entry_per_row = opened->summary.kind == CHUNK_BYTES && !opened->summary.dictionary,
    };
}
