/* Converts between datums and values, as storage lays datums into chunks. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/values/convert.h"

Converter converter_for(Oid type)
{
    return (Converter){column_class_of(type), get_typlen(type), getBaseType(type) == OIDOID};
}

i64 convert_integer(const Converter *converter, Datum datum)
{
    if (converter->is_unsigned)
        return DatumGetObjectId(datum);
    int unused_bits = 64 - converter->length * BITS_PER_BYTE;
    return (i64)((u64)datum << unused_bits) >> unused_bits;
}

static Value numeric_value(Datum datum)
{
    i128 digits;
    int scale;
    if (!numeric_to_scaled(DatumGetNumeric(datum), &digits, &scale) || scale > MAX_SCALE)
        return (Value){.state = VALUE_FAILED};
    return value_from_exact(digits, (u8)scale);
}

static Value fixed_value(const Converter *converter, Datum datum)
{
    switch (converter->column_class) {
    case COLUMN_BOOL:
        return (Value){.low = DatumGetBool(datum)};
    case COLUMN_FLOAT4:
        return (Value){.real = DatumGetFloat4(datum)};
    case COLUMN_FLOAT8:
        return (Value){.real = DatumGetFloat8(datum)};
    case COLUMN_NUMERIC:
        return numeric_value(datum);
    default:
        return value_from_exact(convert_integer(converter, datum), 0);
    }
}

void convert_to_value(const Converter *converter, Datum datum, bool is_null, RowsBuilder *rows)
{
    if (is_null)
        rows_add(rows, (Value){.state = VALUE_NULL});
    else if (converter->column_class != COLUMN_BYTES)
        rows_add(rows, fixed_value(converter, datum));
    else if (converter->length > 0)
        rows_add_bytes(rows, DatumGetPointer(datum), converter->length);
    else {
        struct varlena *plain = PG_DETOAST_DATUM_PACKED(datum);
        rows_add_bytes(rows, VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
    }
}

static Datum bytes_datum(const Converter *converter, const char *bytes, u64 length)
{
    if (converter->length > 0 && length != (u64)converter->length)
        elog(ERROR, "the strata engine sent a value of the wrong length");
    Size header = converter->length > 0 ? 0 : VARHDRSZ;
    char *datum = palloc(header + length);
    if (header)
        SET_VARSIZE(datum, header + length);
    memcpy(datum + header, bytes, length);
    return PointerGetDatum(datum);
}

Datum convert_to_datum(const Converter *converter, const Rows *rows, const Value *value)
{
    switch (converter->column_class) {
    case COLUMN_BOOL:
        return BoolGetDatum(value->low != 0);
    case COLUMN_INTEGER:
        return Int64GetDatum((int64)value->low);
    case COLUMN_FLOAT4:
        return Float4GetDatum((float)value->real);
    case COLUMN_FLOAT8:
        return Float8GetDatum(value->real);
    case COLUMN_NUMERIC:
        return NumericGetDatum(numeric_from_scaled(value_exact(value), value->scale));
    default:
        return bytes_datum(converter, rows->bytes + value->offset, value->length);
    }
}

void convert_flush_rows(RowsBuilder *rows, Writer *message)
{
    Rows built = rows_built(rows);
    if (rows_builder_failed(rows))
        message->failed = true;
    else
        rows_write(message, &built);
    rows_builder_free(rows);
}
