/* Makes a packed chunk around planes that are packed elsewhere. */
#ifndef STRATA_COMMON_FORMAT_CHUNK_SHELL_H
#define STRATA_COMMON_FORMAT_CHUNK_SHELL_H

#include "common/format/chunk.h"
#include "common/plane/tile_profile.h"

/*
 * A chunk that lacks only its planes, laid out as chunk_encode would pack it; NULL when out of memory. A
 * tile's reference, if it has one, is its minimum, and a NULL is packed as 0.
 */
Chunk *chunk_shell_create(const TileProfile *tiles, u32 rows, u8 scale, const EncodeOptions *options);

u64 chunk_shell_max_size(u32 rows);

/* Do so few rows differ from the one before that runs or a sparse list may be smaller? */
bool chunk_shell_is_wasteful(const Chunk *shell, const TileProfile *tiles);

/* Takes the planes from where they lie in `image`, which is as large as the chunk. */
void chunk_shell_fill(Chunk *shell, const void *image);

#endif
