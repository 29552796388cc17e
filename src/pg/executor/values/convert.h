/* Converts between PostgreSQL's datums and the engine's values. */
#ifndef STRATA_EXECUTOR_CONVERT_H
#define STRATA_EXECUTOR_CONVERT_H

#include "common/program/value.h"
#include "pg/table/column/column_type.h"

typedef struct Converter {
    ColumnClass column_class;
    int16 length;
    bool is_unsigned;
} Converter;

Converter converter_for(Oid type);

/* The code of a COLUMN_INTEGER datum. */
i64 convert_integer(const Converter *converter, Datum datum);

/* Adds VALUE_FAILED for a numeric that does not fit. May allocate in CurrentMemoryContext. */
void convert_to_value(const Converter *converter, Datum datum, bool is_null, RowsBuilder *rows);

/* `value` must be present, and valid for the converter's type. The result is in CurrentMemoryContext. */
Datum convert_to_datum(const Converter *converter, const Rows *rows, const Value *value);

/* Appends the rows to a message and empties the builder. */
void convert_flush_rows(RowsBuilder *rows, Writer *message);

#endif
