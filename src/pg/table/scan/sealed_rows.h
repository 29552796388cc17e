/*
 * Spares a scan that fetches many rows by TID the page locks of each: it keeps a copy of every group's page
 * that it has come to.
 */
#ifndef STRATA_PG_TABLE_SCAN_SEALED_ROWS_H
#define STRATA_PG_TABLE_SCAN_SEALED_ROWS_H

#include "access/tableam.h"

typedef struct KnownGroup KnownGroup;

/* Starts as zeros but for `parent`, and belongs to one scan of one table. */
typedef struct SealedRows {
    MemoryContext parent;
    MemoryContext memory;
    uint32 fetches;
    Snapshot snapshot;
    CommandId command;
    uint32 group_count;
    KnownGroup **groups;
} SealedRows;

/*
 * Stores the row if it lies in a segment that the snapshot sees, and nothing had touched its block. False
 * says nothing about the row: ask fetch_row().
 */
bool sealed_rows_fetch(SealedRows *rows, Relation relation, ItemPointer tid, Snapshot snapshot,
                       TupleTableSlot *slot);

void sealed_rows_free(SealedRows *rows);

#endif
