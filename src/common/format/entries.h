/* Stores a chunk's strings: their lengths in a plane, their bytes in compressed blocks of one size. */
#ifndef STRATA_COMMON_FORMAT_ENTRIES_H
#define STRATA_COMMON_FORMAT_ENTRIES_H

#include <zstd.h>

#include "common/format/chunk_layout.h"
#include "common/format/dictionary.h"

typedef struct StoredEntries {
    EntriesForm form;
    u32 *block_offsets;
    char *primer;
    char *blocks;
} StoredEntries;

/* False when out of memory. Either way the result must be freed. */
bool entries_compress(StoredEntries *stored, const EntryList *list);
void entries_write(const StoredEntries *stored, const EntryList *list, Chunk *chunk);
void entries_free(StoredEntries *stored);

/* These return NULL, or what is wrong. `entries_out_of_memory` is no fault of the chunk. */
extern const char entries_out_of_memory[];
const char *entries_verify(const Chunk *chunk);
const char *entries_open(const Chunk *stored, Chunk *opened);

/* The length of a block before compression. One stored at that length is not compressed. */
u32 entries_block_length(const EntriesForm *form, u32 block);

/* The caller frees `*primer`, which is NULL if there is none. */
const char *entries_load_primer(const EntriesForm *form, const char *stored, ZSTD_DDict **primer);
const char *entries_open_block(ZSTD_DCtx *context, const ZSTD_DDict *primer, const char *stored,
                               u32 stored_length, char *out, u32 length);

#endif
