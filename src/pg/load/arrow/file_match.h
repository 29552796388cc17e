/* Pairs a file's fields, and the keys of its folders, with a table's columns. */
#ifndef STRATA_PG_LOAD_ARROW_FILE_MATCH_H
#define STRATA_PG_LOAD_ARROW_FILE_MATCH_H

#include "pg/load/arrow/conversion.h"
#include "pg/load/input/import.h"
#include "pg/load/target/defaults.h"

typedef struct FieldMatch {
    int field;
    int column; /* from 0 */
    Conversion *conversion;
} FieldMatch;

typedef struct FileMatch {
    const FileField *schema;
    int count;
    FieldMatch *fields; /* in the file's order */
    Bitmapset *supplied;
    Defaults *others; /* the keys' values */
} FileMatch;

/* Whether the option "columns" is absent or names the field: exactly, or else but for case. */
bool field_is_listed(List *columns, const FileField *schema, int field);

/* Raises an error for anything in the file that the table cannot take. Nothing is evaluated in `context` yet.
 */
FileMatch file_match_create(const Import *import, int file, const FileField *schema, ExprContext *context);

#endif
