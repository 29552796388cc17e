/*
 * Cuts a text or CSV file where COPY's parser would be between two rows. It reads no value, and reports no
 * fault: whatever is odd is left in one piece with the rest of the file.
 */
#ifndef STRATA_PG_LOAD_TEXT_SPLIT_H
#define STRATA_PG_LOAD_TEXT_SPLIT_H

#include "pg/load/target/compat.h"

/* The start of a row, and what the parser would know there. */
typedef struct TextPosition {
    uint64 offset;
    uint64 lines; /* as COPY counts them */
    EolType newline;
} TextPosition;

/* False for the binary format, and for encodings in which a character may hold a byte that looks like ASCII.
 */
bool text_can_split(const CopyFormatOptions *options);

/* Moves past about a segment's worth of rows with this many columns, or to `size`. */
void text_skip_segment(TextPosition *position, int file, uint64 size, const CopyFormatOptions *options,
                       int columns);

/* Reads exactly these bytes. */
void text_read_bytes(int file, void *bytes, Size count, uint64 offset);

#endif
