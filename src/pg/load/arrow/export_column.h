/* Gathers one column of a query's rows in the form of an EXCHANGE_BATCH. */
#ifndef STRATA_PG_LOAD_ARROW_EXPORT_COLUMN_H
#define STRATA_PG_LOAD_ARROW_EXPORT_COLUMN_H

#include "fmgr.h"
#include "lib/stringinfo.h"

#include "pg/load/arrow/arrow_process.h"

typedef struct ExportColumn {
    const char *name;
    FieldHeader header;
    const char *type_name; /* for the import, where Arrow's type says less; or empty */
    bool is_printed;       /* Arrow has no such type */
    FmgrInfo output;
    struct ExportColumn *element;
    int16 length;
    bool by_value;
    char alignment;

    uint32 rows;
    bool has_nulls;
    StringInfoData nulls;
    StringInfoData values; /* numbers or offsets */
    StringInfoData bytes;
} ExportColumn;

/* It grows in CurrentMemoryContext. */
ExportColumn *export_column_create(const char *name, Oid type, int32 typmod);

/* As in EXCHANGE_SCHEMA. */
void export_column_describe(const ExportColumn *column, Writer *body);

/* Returns the bytes that the value took. Raises an error for one that would not come back the same. */
Size export_column_add(ExportColumn *column, Datum value, bool is_null);

/* Moves the values into a batch. */
void export_column_put(ExportColumn *column, Writer *body);

#endif
