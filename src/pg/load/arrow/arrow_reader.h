/* Reads Parquet and Arrow files, a row group or a record batch at a time. */
#ifndef STRATA_PG_LOAD_ARROW_ARROW_READER_H
#define STRATA_PG_LOAD_ARROW_ARROW_READER_H

#include "pg/load/arrow/file_field.h"
#include "pg/load/input/import.h"
#include "pg/load/parallel/shares.h"

typedef struct ArrowPiece {
    int file;
    int number;
    uint64 first_row;
    uint64 bytes; /* its share of the file's */
} ArrowPiece;

/* What the leader learns from the files' footers. */
typedef struct ArrowContents {
    const FileField **schemas; /* by file; neighbours that are equal share one */
    ArrowPiece *pieces;
    int piece_count;
    double segments; /* about how many they fill */
} ArrowContents;

ArrowContents arrow_list_contents(Import *import, ArrowProcess *process);

/* Raises an error if a file does not match the table. */
SuppliedColumns arrow_supplied_columns(Import *import, const ArrowContents *contents);

/* Reads this member's share of the pieces. */
void arrow_read(Import *import, ArrowProcess *process, const ArrowPiece *pieces, Shares *shares);

#endif
