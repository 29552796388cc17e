/* A column of an EXCHANGE_BATCH, read in place. */
#ifndef STRATA_PG_LOAD_ARROW_FILE_COLUMN_H
#define STRATA_PG_LOAD_ARROW_FILE_COLUMN_H

#include "pg/load/arrow/file_field.h"

typedef struct FileColumn {
    const FileField *field;
    uint32 rows;
    const bool *nulls;  /* may be NULL */
    const i64 *numbers; /* or NULL, if the values are bytes or children */
    const u32 *offsets;
    const char *bytes;
    struct FileColumn *children;
} FileColumn;

/* Checks every size and offset. */
FileColumn file_column_take(Reader *body, const FileField *field, uint32 rows);

static inline bool file_column_is_null(const FileColumn *column, uint32 row)
{
    return column->field->type == FIELD_TYPE_NULL || (column->nulls && column->nulls[row]);
}

static inline uint32 file_column_length(const FileColumn *column, uint32 row)
{
    return column->offsets[row + 1] - column->offsets[row];
}

/* These take a row that is not NULL, and may palloc. The bytes as a string in the server's encoding: */
char *file_column_string(const FileColumn *column, uint32 row);

/* A value of the natural type, if the field is not nested. */
Datum file_column_scalar(const FileColumn *column, uint32 row);

/* A float in the fewest digits that give it back. */
char *file_column_float_digits(const FileColumn *column, uint32 row);

#endif
