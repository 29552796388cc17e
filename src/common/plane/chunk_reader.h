/* An opened chunk as scans see it, on the host or the device. */
#ifndef STRATA_COMMON_PLANE_CHUNK_READER_H
#define STRATA_COMMON_PLANE_CHUNK_READER_H

#include "common/plane/codes.h"

/* Entry bytes are followed by this many readable bytes, so that they can be scanned by whole words. */
#define ENTRY_PADDING 32

typedef struct ChunkReader {
    Codes codes;
    const u32 *nulls;          /* a row mask; NULL when no row is NULL */
    const u32 *display_scales; /* a plane; NULL when every row shows `scale` digits */
    const u32 *entry_offsets;  /* CHUNK_BYTES: entries + 1 positions, and at least two */
    const char *entry_bytes;
    u8 display_scale_bits;
    u8 scale;
    bool entry_per_row; /* no dictionary: `codes` is unused */
    bool is_odd;        /* it lacks the layout that its column otherwise has */
} ChunkReader;

PORTABLE bool chunk_is_null(const ChunkReader *reader, u32 row)
{
    return reader->nulls && mask_test(reader->nulls, row);
}

PORTABLE u32 chunk_display_scale(const ChunkReader *reader, u32 row)
{
    return reader->display_scales ? (u32)plane_get(reader->display_scales, reader->display_scale_bits, row)
                                  : reader->scale;
}

PORTABLE u32 chunk_entry_of(const ChunkReader *reader, u32 row)
{
    return reader->entry_per_row ? row : (u32)codes_get(&reader->codes, row);
}

#endif
