/* Where a chunk lies in a table's file, so that the engine's threads can read it themselves. */
#ifndef STRATA_COMMON_PLANE_CHUNK_PLACE_H
#define STRATA_COMMON_PLANE_CHUNK_PLACE_H

#include "common/plane/portable.h"

#define FILE_PAGE_BYTES 8192
#define FILE_PAGE_HEAD_BYTES 40

/* The bytes run through consecutive pages, past each one's head. The file may lag behind shared buffers. */
typedef struct ChunkPlace {
    u64 size;
    u64 checksum; /* tells the chunk from whatever else the file holds there */
    u64 offset;
    char path[104]; /* from the data directory */
} ChunkPlace;

#endif
