/* A chunk's header, and the arithmetic that places every section from the header alone. */
#ifndef STRATA_COMMON_FORMAT_CHUNK_LAYOUT_H
#define STRATA_COMMON_FORMAT_CHUNK_LAYOUT_H

#include "common/format/chunk.h"

#define CHUNK_VERSION 1
#define SECTION_ALIGNMENT 32
#define MIN_BLOCK_BITS 12
#define MAX_BLOCK_BITS 18

/* Everything about a chunk's codes but their sections. */
typedef struct CodesForm {
    i64 reference;
    u64 step;
    u64 parameter;
    u32 value_count;
    u8 value_bytes;
    bool single_precision;
    u8 encoding;
    u8 approximation_bits;
    u8 residual_bits;
    bool tile_offsets;
    u8 unused[6];
} CodesForm;

typedef enum NullForm {
    NULLS_MASKED,
    NULLS_LISTED,
    NULLS_UNLISTED, /* the list is of the rows that are not NULL */
} NullForm;

typedef struct EntriesForm {
    u32 bytes;        /* of all entries together */
    u32 stored_bytes; /* of all compressed blocks together */
    u32 shortest;
    u8 length_bits;   /* of an entry's length less `shortest` */
    u8 block_bits;    /* 0 if the entries are laid out for reading */
    u16 primer_bytes; /* of the zstd dictionary that all blocks share, if any */
} EntriesForm;

struct Chunk {
    ChunkSummary summary;
    u64 checksum;
    u64 size;
    CodesForm codes;
    EntriesForm entries;
    u8 version;
    u8 display_scale_bits;
    u8 null_form;
    u8 unused[21];
};

typedef enum Section {
    SECTION_NULLS,
    SECTION_DISPLAY_SCALES,
    SECTION_TILE_OFFSETS,
    SECTION_LIST_STARTS,
    SECTION_LIST_ROWS,
    SECTION_VALUES,
    SECTION_APPROXIMATION,
    SECTION_RESIDUAL,
    SECTION_ENTRY_OFFSETS, /* of every entry; when compressed, of every 1024th */
    SECTION_ENTRY_LENGTHS,
    SECTION_BLOCK_OFFSETS,
    SECTION_PRIMER,
    SECTION_ENTRY_BYTES,
    SECTION_COUNT,
} Section;

/* A section ends where the next starts; the last element is the chunk's size. */
typedef struct ChunkLayout {
    u64 start[SECTION_COUNT + 1];
} ChunkLayout;

ChunkLayout chunk_layout(const Chunk *header);

/* Returns NULL if the header is possible for a chunk of `size` bytes, or what is wrong. */
const char *chunk_check_header(const Chunk *header, u64 size);

/* A chunk with this header and zeroed sections, or NULL when out of memory. */
Chunk *chunk_allocate(const Chunk *header);

u64 chunk_checksum(const Chunk *chunk);

/* Whether `count` + 1 offsets go from 0 to `total` and never back. */
bool offsets_span(const u32 *offsets, u32 count, u32 total);

/* NULL if the section is empty. */
static inline void *section_at(const void *base, const ChunkLayout *layout, Section section)
{
    return layout->start[section] == layout->start[section + 1] ? NULL
                                                                : (char *)base + layout->start[section];
}

static inline u32 entry_blocks(const EntriesForm *form)
{
    return (u32)((form->bytes + low_bits(form->block_bits)) >> form->block_bits);
}

static inline u32 rows_in_tile(u32 rows, u32 tile)
{
    u32 rest = rows - tile * TILE_ROWS;
    return rest < TILE_ROWS ? rest : TILE_ROWS;
}

#endif
