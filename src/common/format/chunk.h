/*
 * A chunk is one column of one segment: a header followed by sections, in one run of bytes with no
 * pointers. Nothing here raises an error or knows PostgreSQL; results are malloc'd. Any thread may call
 * these. A Chunk from a file or a socket must pass chunk_verify() first: readers trust its offsets and codes.
 */
#ifndef STRATA_COMMON_FORMAT_CHUNK_H
#define STRATA_COMMON_FORMAT_CHUNK_H

#include "common/plane/chunk_reader.h"

#define SEGMENT_MAX_ROWS (128 * TILE_ROWS)
#define CHUNK_MAX_SCALE 38
#define CHUNK_HEADER_BYTES 128

typedef enum ChunkKind {
    CHUNK_CODES, /* an order-preserving integer a row */
    CHUNK_BYTES, /* a string a row: a code picks one of the chunk's entries */
} ChunkKind;

/* What is known of a chunk without reading its sections. */
typedef struct ChunkSummary {
    i64 min; /* of the codes that are not NULL; both 0 if there are none */
    i64 max;
    u32 rows;
    u32 nulls;
    u32 entries;     /* CHUNK_BYTES */
    u8 kind;         /* ChunkKind */
    u8 scale;        /* a decimal's value is code / 10^scale */
    bool sorted;     /* codes never decrease */
    bool dictionary; /* entries are distinct and in byte order; otherwise entry i belongs to row i */
} ChunkSummary;

/* The fixed-size start of every chunk. It begins with a ChunkSummary. */
typedef struct Chunk Chunk;

/* One column of up to SEGMENT_MAX_ROWS rows, to be encoded. What lies under a NULL is ignored. */
typedef struct ColumnValues {
    ChunkKind kind;
    u32 rows;
    const bool *nulls; /* may be NULL */
    const i64 *codes;
    u8 scale;
    const u8 *display_scales; /* decimals whose rows show different numbers of digits; otherwise NULL */
    const u32 *offsets;       /* CHUNK_BYTES: rows + 1 positions in `bytes` */
    const char *bytes;
} ColumnValues;

/* The part of a packed chunk's form that kernels are specialised on. */
typedef struct PackedLayout {
    u64 step;
    u8 approximation_bits;
    u8 residual_bits;
    bool tile_offsets;
} PackedLayout;

/* All zero gives the defaults. */
typedef struct EncodeOptions {
    u8 approximation_bits;         /* unless an encoding is forced, setting it keeps the codes packed */
    const PackedLayout *preferred; /* the column's last chunk: kept if it fits and wastes little */
    const PackedLayout *required;  /* used if the values fit it at all */
    bool forced;                   /* use `encoding`; values that it cannot hold are packed */
    Encoding encoding;
} EncodeOptions;

typedef struct ChunkDescription {
    const char *encoding; /* an encoding's name, "constant", or "strings" for one entry a row */
    u8 approximation_bits;
    u8 residual_bits;
} ChunkDescription;

const char *encoding_name(Encoding encoding);
bool encoding_named(const char *name, Encoding *encoding);

/* Returns NULL when out of memory. `options` may be NULL. The chunk keeps no pointer to the values. */
Chunk *chunk_encode(const ColumnValues *values, const EncodeOptions *options);

/* Exactly the size that chunk_encode would give, or 0 when out of memory. */
u64 chunk_estimate(const ColumnValues *values, const EncodeOptions *options);

/* Needs only the first CHUNK_HEADER_BYTES of a chunk of `size` bytes. Returns NULL, or what is wrong. */
const char *chunk_describe(const void *header, u64 size, ChunkDescription *description);

const ChunkSummary *chunk_summary(const Chunk *chunk);
u64 chunk_size(const Chunk *chunk);
u64 chunk_stated_checksum(const Chunk *chunk);

/* False if the chunk's codes are not ENCODING_PACKED. */
bool chunk_packed_layout(const Chunk *chunk, PackedLayout *layout);

/* Checks the checksum and every length, offset and code. `bytes` is 8-byte aligned. Returns NULL, or what is
 * wrong. */
const char *chunk_verify(const void *bytes, u64 size);

/*
 * Entries and NULLs are compressed on disk. Lays out a verified chunk for reading. Returns `stored` itself if
 * it has nothing to open, otherwise a new chunk, and the caller then frees both. Returns NULL and sets
 * `problem` if it is damaged, or leaves `problem` NULL when out of memory.
 */
Chunk *chunk_open(Chunk *stored, const char **problem);

/* A copy of an opened chunk of strings, with other bytes for each of its entries; NULL when out of memory. */
Chunk *chunk_with_entries(const Chunk *opened, const u32 *offsets, const char *bytes);

/*
 * Describes an opened chunk whose bytes lie at `base`: the chunk itself, or its copy on a device. Only the
 * header is read, and the result points into `base`. Of a chunk that is not opened, just the codes can be
 * read.
 */
ChunkReader chunk_reader(const Chunk *opened, const void *base);

/* Decodes all 1024 rows of a tile, in row order, with vector instructions. */
void codes_decode_tile(const Codes *codes, u32 tile, i64 *out);

static inline bool codes_are_narrow(const Codes *codes)
{
    return codes->encoding == ENCODING_PACKED && codes->approximation_bits + codes->residual_bits <= 32;
}

/* A tile of narrow codes as they are packed, before step and reference. */
void codes_unpack_narrow_tile(const Codes *codes, u32 tile, u32 *out);

#endif
