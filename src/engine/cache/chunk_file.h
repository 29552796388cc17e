/* Reads a chunk straight from its table's file. */
#ifndef STRATA_ENGINE_CACHE_CHUNK_FILE_H
#define STRATA_ENGINE_CACHE_CHUNK_FILE_H

#include "common/plane/chunk_place.h"

bool chunk_place_is_valid(const ChunkPlace *place);

/* False if the file lacks the chunk. If true, the bytes are the chunk's once they pass chunk_verify(). */
bool chunk_file_read(const ChunkPlace *place, void *out);

#endif
