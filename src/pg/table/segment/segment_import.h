/* Inserts rows that come as a segment's chunks, already encoded. They get no index entries. */
#ifndef STRATA_STORAGE_SEGMENT_IMPORT_H
#define STRATA_STORAGE_SEGMENT_IMPORT_H

#include "pg/table/segment/tail.h"

typedef struct EncodedSegment {
    uint32 rows;
    uint64 bytes;           /* as counted against GROUP_MAX_BYTES */
    const Chunk **chunks;   /* one for each of the table's columns */
    const uint64 *payloads; /* the size of each column's values, if its chunk is of CHUNK_BYTES */
} EncodedSegment;

/* The chunks of a recent segment, or zeros: one for each column, palloc'd. */
ChunkEntry *segment_import_model(Relation relation);

void segment_import(Relation relation, const EncodedSegment *segment, RowOrigin origin);

/* The same, with all the checks and counts of an INSERT (modify.c). */
void modify_insert_segment(Relation relation, const EncodedSegment *segment, CommandId command);

#endif
