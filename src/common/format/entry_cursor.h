/* The part of a chunk's cursor that reads strings. */
#ifndef STRATA_COMMON_FORMAT_ENTRY_CURSOR_H
#define STRATA_COMMON_FORMAT_ENTRY_CURSOR_H

#include "common/format/chunk_cursor.h"
#include "common/format/chunk_layout.h"

/* A chunk of which only the header, already checked, is in memory. */
typedef struct StoredChunk {
    ChunkSource source;
    Chunk header;
    ChunkLayout layout;
} StoredChunk;

/* Starts as all zero. */
typedef struct EntryCursor {
    u32 **offsets; /* for each tile of entries that has been located: where they start, and the last ends */
    char **blocks; /* those that have been opened */
    char *compressed;
    void *primer; /* a ZSTD_DDict, once `compressed` is set */
    char *joined; /* an entry that lies in several blocks */
    u64 joined_capacity;
} EntryCursor;

/* Sets the row's bytes and length. Returns NULL, or what is wrong. */
const char *entry_cursor_read(EntryCursor *cursor, const StoredChunk *chunk, u32 entry, ChunkRow *out);

static inline void stored_read(const StoredChunk *chunk, Section section, u64 offset, u64 length, void *out)
{
    if (length)
        chunk->source.read(chunk->source.context, chunk->layout.start[section] + offset, length, out);
}

static inline void *stored_allocate(const StoredChunk *chunk, u64 size)
{
    return chunk->source.allocate(chunk->source.context, size);
}

#endif
