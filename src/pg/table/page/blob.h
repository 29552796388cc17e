/* Immutable runs of bytes of any length, laid over pages. */
#ifndef STRATA_PG_TABLE_PAGE_BLOB_H
#define STRATA_PG_TABLE_PAGE_BLOB_H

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

/*
 * Returns the head page. Any caller but VACUUM is between space_begin_write() and space_end_write() until it
 * has linked the blob. The pages that an error or a crash leaves unlinked go with the next sweep.
 */
BlockNumber blob_write(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts, int count);

/* The same, but a full disk gives NO_PAGE. No page may be locked. */
BlockNumber blob_write_if_room(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts,
                               int count);

/* Within an edit: lays a blob over blob_pages() exclusively locked pages, at most BLOB_MAX_RUNS of them. */
void blob_format(const Buffer *pages, PageKind kind, uint64 owner, BlobPart whole);

/*
 * A Blob holds no pin or memory, and is not closed. It can be read for as long as the snapshot under which
 * `head` was found; VACUUM's lock does as well. A read past its end raises data_corrupted.
 */
Blob blob_open(Relation relation, BlockNumber head, PageKind kind, uint64 owner);
void blob_read(const Blob *blob, uint64 start, uint64 size, void *out);

/*
 * Sets the place's file and offset. False unless the bytes lie in consecutive pages of one file. The file may
 * lag behind shared buffers, so whoever reads there must check what it gets.
 */
bool blob_locate(const Blob *blob, uint64 start, uint64 size, ChunkPlace *place);

/* Reads into palloc'd memory. */
void *blob_read_copy(const Blob *blob, uint64 start, uint64 size);

/* One past the blob's highest page. */
BlockNumber blob_end(const Blob *blob);

/* Returns the head of a copy that lies wholly below `limit`, or NO_PAGE if there is no room. */
BlockNumber blob_copy_below(const Blob *blob, BlockNumber limit);

/*
 * A ring of buffers for reading a table that would crowd the others out of the cache; otherwise NULL. The
 * backend shares it, so the caller must not free it.
 */
BufferAccessStrategy blob_bulk_read_strategy(Relation relation);

#endif
