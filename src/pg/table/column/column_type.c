/* Classes and forms of types, and the datums of those that are passed by reference. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "pg/table/column/column_form.h"

StaticAssertDecl(sizeof(Datum) == 8, "strata needs a 64-bit machine");

static ColumnForm form_of_type(Oid type)
{
    switch (getBaseType(type)) {
    case BOOLOID:
        return FORM_BOOL;
    case OIDOID:
        return FORM_OID;
    case FLOAT4OID:
        return FORM_FLOAT4;
    case FLOAT8OID:
        return FORM_FLOAT8;
    case NUMERICOID:
        return FORM_NUMERIC;
    default:
        return get_typbyval(type) ? FORM_SIGNED : FORM_BYTES;
    }
}

ColumnForm column_form_of(Form_pg_attribute attribute)
{
    return attribute->attisdropped ? FORM_BOOL : form_of_type(attribute->atttypid);
}

ColumnClass column_class_of(Oid type)
{
    static const ColumnClass classes[] = {
        [FORM_BYTES] = COLUMN_BYTES,     [FORM_BOOL] = COLUMN_BOOL,     [FORM_SIGNED] = COLUMN_INTEGER,
        [FORM_OID] = COLUMN_INTEGER,     [FORM_FLOAT4] = COLUMN_FLOAT4, [FORM_FLOAT8] = COLUMN_FLOAT8,
        [FORM_NUMERIC] = COLUMN_NUMERIC,
    };
    return getBaseType(type) == TIDOID ? COLUMN_TID : classes[form_of_type(type)];
}

Datum column_datum_from_bytes(int16 length, const char *bytes, uint32 size)
{
    Size header = length < 0 ? VARHDRSZ : 0;
    char *value = palloc(header + size);
    if (length < 0)
        SET_VARSIZE(value, header + size);
    memcpy(value + header, bytes, size);
    return PointerGetDatum(value);
}

Datum column_datum_from_decimal(i64 code, int scale, int display_scale)
{
    i128 digits = display_scale == scale ? code : code / decimal_power(scale - display_scale);
    return NumericGetDatum(numeric_from_scaled(digits, display_scale));
}
