/*
 * Reads rows of a stored chunk without reading the whole chunk. It checks bounds but not the chunk's
 * checksum, so the source must vouch for its bytes.
 */
#ifndef STRATA_COMMON_FORMAT_CHUNK_CURSOR_H
#define STRATA_COMMON_FORMAT_CHUNK_CURSOR_H

#include "common/format/chunk.h"

/* No callback may fail, but any may leave by longjmp: a cursor holds only what its source will free. */
typedef struct ChunkSource {
    u64 size; /* no read goes past it */
    void (*read)(void *context, u64 offset, u64 length, void *out);
    void *(*allocate)(void *context, u64 size); /* the caller frees it all, to end the cursor */
    void (*at_end)(void *context, void (*release)(void *), void *argument); /* just before that */
    void *context;
    void *zstd_context; /* a ZSTD_DCtx */
} ChunkSource;

typedef struct ChunkRow {
    bool is_null;
    u8 kind; /* ChunkKind */
    u8 scale;
    u8 display_scale;
    i64 code;
    const char *bytes; /* CHUNK_BYTES: good until the cursor's next read */
    u32 length;
} ChunkRow;

typedef struct ChunkCursor ChunkCursor;

/* These return NULL, or what is wrong. Rows may be read in any order, and neighbours share their work. */
const char *chunk_cursor_open(const ChunkSource *source, ChunkCursor **cursor);
const char *chunk_cursor_read(ChunkCursor *cursor, u32 row, ChunkRow *out);

/* About what chunk_open would allocate and fill. */
u64 chunk_cursor_opened_size(const ChunkCursor *cursor);

#endif
