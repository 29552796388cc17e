/*
 * Fills a heap that no other transaction can see with whole pages, since a parallel worker may not call
 * heap_insert(). It makes no index entries and no records for logical decoding.
 */
#ifndef STRATA_PG_LOAD_TARGET_HEAP_WRITER_H
#define STRATA_PG_LOAD_TARGET_HEAP_WRITER_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

typedef struct HeapWriter HeapWriter;

HeapWriter *heap_writer_create(Relation relation, CommandId command);

/* Returns false, and leaves the row out, if it would be toasted. */
bool heap_writer_add(HeapWriter *writer, TupleTableSlot *slot);
void heap_writer_end(HeapWriter *writer);

#endif
