/* What is kept beside a chunk: the bounds of its strings, a Bloom filter of its keys, and its links. */
#ifndef STRATA_PG_TABLE_SEGMENT_ANNEX_H
#define STRATA_PG_TABLE_SEGMENT_ANNEX_H

#include "pg/table/segment/segment.h"

typedef struct LinkedValues {
    uint32 count;
    LinkedValue *values;
} LinkedValues;

/*
 * Returns the palloc'd annex of a column's stored chunk, or an empty part if the chunk would gain nothing by
 * one. `order` is the table's, as column_order_get() gives it.
 */
BlobPart annex_make(Form_pg_attribute attribute, const List *order, const Chunk *chunk,
                    const ChunkEntry *entry, LinkedValues linked);

/* A chunk that has none gives zeros. */
ChunkAnnex annex_read(const Segment *segment, const ChunkEntry *chunk);
/* They are palloc'd. */
LinkedValues annex_linked_values(const Segment *segment, const ChunkEntry *chunk);

TextBound text_bound_of(const char *bytes, Size size);
int text_bound_compare(const TextBound *a, const TextBound *b);

uint64 annex_hash_code(i64 code);
uint64 annex_hash_bytes(const char *bytes, Size size);
/* False only if no row has a value with this hash. */
bool annex_may_hold(const Segment *segment, const ChunkEntry *chunk, const ChunkAnnex *annex, uint64 hash);

#endif
