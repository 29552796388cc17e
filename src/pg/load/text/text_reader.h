/* Reads the formats of COPY with COPY's own parser, a piece of a file at a time. */
#ifndef STRATA_PG_LOAD_TEXT_TEXT_READER_H
#define STRATA_PG_LOAD_TEXT_TEXT_READER_H

#include "storage/condition_variable.h"

#include "pg/load/input/import.h"
#include "pg/load/text/split.h"

/* Shared. One member at a time finds the end of the next piece, while the others parse theirs. */
typedef struct TextCursor {
    pg_atomic_flag is_busy;
    ConditionVariable released;
    int file;
    TextPosition position;
    bool splits;
    pg_atomic_uint64 skipped_rows;
} TextCursor;

SuppliedColumns text_supplied_columns(const Import *import);

/* About how many processes the files can keep busy. */
double text_segments(const Import *import);

void text_cursor_init(TextCursor *cursor, const Import *import, int workers);
void text_read(Import *import, TextCursor *cursor);

/* For the leader, at the end: COPY's notice of what ON_ERROR left out. */
void text_report_skipped(const Import *import, TextCursor *cursor);

#endif
