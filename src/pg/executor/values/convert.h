/* Converts between PostgreSQL's datums and the engine's values. */
#ifndef STRATA_PG_EXECUTOR_VALUES_CONVERT_H
#define STRATA_PG_EXECUTOR_VALUES_CONVERT_H

#include "common/program/value.h"
#include "pg/table/column/column_type.h"

typedef struct Converter {
    ColumnClass column_class;
    int16 length;
    bool is_unsigned;
} Converter;

Converter converter_for(Oid type);

/* The code of a COLUMN_INTEGER or COLUMN_BOOL datum. */
i64 convert_integer(const Converter *converter, Datum datum);

static inline const char *special_numeric_name(int scale)
{
    return scale == SCALE_NAN ? "NaN" : scale == SCALE_ABOVE_ALL ? "Infinity" : "-Infinity";
}

/* Adds VALUE_FAILED for a numeric that does not fit. May allocate in CurrentMemoryContext. */
void convert_to_value(const Converter *converter, Datum datum, bool is_null, RowsBuilder *rows);

/* `value` must be present, and valid for the converter's type; an offset counts from `bytes`. The result is
 * in CurrentMemoryContext. */
Datum convert_to_datum(const Converter *converter, const char *bytes, const Value *value);

/* Likewise for the ListElements of an EXPR_LIST, which become an array. `converter` is for its elements. */
Datum convert_list(const Converter *converter, Oid element_type, const char *bytes, const Value *list);

/* Takes the next of the ListElements, of which some are left. */
NullableDatum convert_element(const Converter *converter, Reader *elements);

/* Appends the rows to a message and empties the builder. If memory ran out, the message fails when sent. */
void convert_flush_rows(RowsBuilder *rows, Writer *message);

#endif
