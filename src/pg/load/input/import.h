/* One member's side of an import: what the readers of every format work with. */
#ifndef STRATA_PG_LOAD_INPUT_IMPORT_H
#define STRATA_PG_LOAD_INPUT_IMPORT_H

#include "pg/load/input/files.h"
#include "pg/load/input/options.h"
#include "pg/load/target/row_sink.h"
#include "pg/load/target/segment_sink.h"

typedef struct Import {
    Relation table;
    FileList files;
    ImportOptions options;
    Place place;
    Crew *crew;
    Insertion *insertion;
    TupleTableSlot *slot;

    /* Either the first two are set, or the third. */
    SegmentWriter *writer;
    SegmentSink *segments;
    RowSink *rows;

    uint64 uncounted_rows;
} Import;

/* The columns, from 0, to which an import's files give values. */
typedef struct SuppliedColumns {
    Bitmapset *by_some;
    Bitmapset *by_all;
} SuppliedColumns;

/*
 * Empties the slot for the caller to fill, frees the last row's values, and switches to their memory. It
 * returns the context to switch back to.
 */
MemoryContext import_begin_row(Import *import);
void import_put_row(Import *import);

/* Reports the rows so far, and more bytes as read. Returns the bytes that all members have read. */
uint64 import_count(Import *import, uint64 bytes);

void supplied_columns_add(SuppliedColumns *supplied, int file, const Bitmapset *columns);

#endif
