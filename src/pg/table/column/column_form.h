/* Turns datums into the codes and bytes of chunks, and back. */
#ifndef STRATA_PG_TABLE_COLUMN_COLUMN_FORM_H
#define STRATA_PG_TABLE_COLUMN_COLUMN_FORM_H

#include "catalog/pg_attribute.h"

#include "common/plane/float_code.h"
#include "pg/table/column/column_type.h"
#include "pg/table/page/compat.h"

/* A ColumnClass, told more finely. These numbers are stored. */
typedef enum ColumnForm {
    FORM_BYTES,
    FORM_BOOL,
    FORM_SIGNED,
    FORM_OID,
    FORM_FLOAT4,
    FORM_FLOAT8,
    FORM_NUMERIC,
} ColumnForm;

ColumnForm column_form_of(Form_pg_attribute attribute);

/* For the forms that are passed by value; `length` is the type's. */
static inline i64 column_code(ColumnForm form, int16 length, Datum value)
{
    switch (form) {
    case FORM_BOOL:
        return DatumGetBool(value);
    case FORM_OID:
        return DatumGetObjectId(value);
    case FORM_FLOAT4:
        return float4_bits_to_code(DatumGetUInt32(value));
    case FORM_FLOAT8:
        return float8_bits_to_code(value);
    default:
        return length == 8   ? DatumGetInt64(value)
               : length == 4 ? DatumGetInt32(value)
               : length == 2 ? DatumGetInt16(value)
                             : (int8)value;
    }
}

static inline Datum column_datum(ColumnForm form, int16 length, i64 code)
{
    switch (form) {
    case FORM_OID:
        return Int32GetDatum((int32)code);
    case FORM_FLOAT4:
        return Int32GetDatum((int32)float4_code_to_bits(code));
    case FORM_FLOAT8:
        return float8_code_to_bits(code);
    default:
        return length == 1 ? CharGetDatum((char)code) : Int64GetDatum(code);
    }
}

/* These palloc their result. */
Datum column_datum_from_bytes(int16 length, const char *bytes, uint32 size);
Datum column_datum_from_decimal(i64 code, int scale, int display_scale);

/* numeric_to_scaled() on a numeric's payload, which need not be aligned. */
bool numeric_payload_to_scaled(const char *payload, Size size, i128 *digits, int *scale);

/* For 0 to CHUNK_MAX_SCALE. */
i128 decimal_power(int exponent);

#endif
