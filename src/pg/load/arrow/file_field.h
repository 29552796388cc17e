/* A file's schema, and the type that PostgreSQL has for each field. */
#ifndef STRATA_PG_LOAD_ARROW_FILE_FIELD_H
#define STRATA_PG_LOAD_ARROW_FILE_FIELD_H

#include "pg/load/arrow/arrow_process.h"

typedef struct FileField {
    FieldType type;
    int precision;
    int scale;
    const char *name;      /* in the server's encoding */
    const char *type_name; /* see FieldHeader */
    int child_count;
    struct FileField *children;
} FileField;

/* Reads EXCHANGE_SCHEMA, as a struct of the file's fields. */
FileField *file_schema_take(Reader body);

static inline bool field_is_nested(const FileField *field)
{
    return field->type >= FIELD_TYPE_LIST;
}

/* Raises an error if the field, or a part of it, has a type that PostgreSQL has nothing for. */
void field_check_supported(const FileField *field);

/* The type that holds all of the field's values. It has a modifier only for decimals. */
Oid field_natural_type(const FileField *field, int32 *typmod);

/* For a new column: the type that strata.export noted, if that is here and safe to use, or the natural one.
 */
Oid field_column_type(const FileField *field, int32 *typmod);

/* For messages. */
const char *field_type_name(const FileField *field);

#endif
