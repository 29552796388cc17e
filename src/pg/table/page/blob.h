/* Immutable runs of bytes of any length, laid over pages. */
#ifndef STRATA_STORAGE_BLOB_H
#define STRATA_STORAGE_BLOB_H

#include "pg/table/page/page.h"

typedef struct Blob {
    Relation relation;
    PageKind kind;
    uint64 owner;
    BufferAccessStrategy strategy; /* may be set after opening */
    BlobHeader header;
} Blob;

typedef struct BlobPart {
    const void *bytes;
    Size size;
} BlobPart;

uint32 blob_pages(uint64 size);

/* Returns the head page. Any caller but VACUUM is between space_begin_write() and space_end_write(). */
BlockNumber blob_write(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts, int count);

Blob blob_open(Relation relation, BlockNumber head, PageKind kind, uint64 owner);
void blob_read(const Blob *blob, uint64 start, uint64 size, void *out);

/* Sets the place's file and offset. False unless the bytes lie in consecutive pages of one file. */
bool blob_locate(const Blob *blob, uint64 start, uint64 size, ChunkPlace *place);

/* Reads into palloc'd memory. */
void *blob_read_copy(const Blob *blob, uint64 start, uint64 size);

/* One past the blob's highest page. */
BlockNumber blob_end(const Blob *blob);

/* Returns the head of a copy that lies wholly below `limit`, or NO_PAGE if there is no room. */
BlockNumber blob_copy_below(const Blob *blob, BlockNumber limit);

/* A ring of buffers for reading a table that would crowd the others out of the cache; otherwise NULL. */
BufferAccessStrategy blob_bulk_read_strategy(Relation relation);

#endif
