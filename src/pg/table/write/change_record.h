/*
 * Heap WAL records that logical decoding reads and that recovery replays as nothing. They name the first page
 * of the relation's free space map, which strata does not use, and carry an image of it, empty. Redo restores
 * the image and so looks no further. docs/replication.md gives the whole argument.
 */
#ifndef STRATA_PG_TABLE_WRITE_CHANGE_RECORD_H
#define STRATA_PG_TABLE_WRITE_CHANGE_RECORD_H

#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "lib/stringinfo.h"
#include "utils/rel.h"

/* A new tuple is a block's data, whose length has 16 bits. PostgreSQL 15 does not check that. */
#define MAX_NEW_TUPLE_SIZE (PG_UINT16_MAX - SizeOfHeapHeader + SizeofHeapTupleHeader)

/*
 * These raise program_limit_exceeded for a tuple that no record can hold. `identity` is the old row's replica
 * identity, or NULL; it has no external values.
 */
void change_record_insert(Relation relation, HeapTuple tuple);
void change_record_update(Relation relation, HeapTuple identity, HeapTuple tuple);
void change_record_delete(Relation relation, HeapTuple identity);

/* Inserts that share records. The caller must flush it before it logs any other change. */
typedef struct InsertBatch {
    Relation relation;
    StringInfoData tuples;
    uint16 count;
} InsertBatch;

InsertBatch insert_batch_start(Relation relation);

/* Copies the tuple, which fits a page and has no external values. */
void insert_batch_add(InsertBatch *batch, HeapTuple tuple);
void insert_batch_flush(InsertBatch *batch);

/* Flushes and frees. */
void insert_batch_end(InsertBatch *batch);

#endif
