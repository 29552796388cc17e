/* Converts between datums and values, as storage lays datums into chunks. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "common/program/long_value.h"
#include "common/program/program.h"
#include "common/rules/decimal.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/values/convert.h"

Converter converter_for(Oid type)
{
    return (Converter){column_class_of(type), get_typlen(type), getBaseType(type) == OIDOID};
}

i64 convert_integer(const Converter *converter, Datum datum)
{
    Assert(converter->column_class == COLUMN_INTEGER || converter->column_class == COLUMN_BOOL);
    if (converter->is_unsigned)
        return DatumGetObjectId(datum);
    int unused_bits = 64 - converter->length * BITS_PER_BYTE;
    return (i64)((u64)datum << unused_bits) >> unused_bits;
}

static Value numeric_value(Numeric number)
{
    i128 digits;
    int scale;
    if (numeric_is_nan(number) || numeric_is_inf(number)) {
        bool is_negative = DatumGetBool(
            DirectFunctionCall2(numeric_lt, NumericGetDatum(number), NumericGetDatum(int64_to_numeric(0))));
        return value_from_exact(0, numeric_is_nan(number) ? SCALE_NAN
                                   : is_negative          ? SCALE_BELOW_ALL
                                                          : SCALE_ABOVE_ALL);
    }
    if (!numeric_to_scaled(number, &digits, &scale) || scale > MAX_SCALE)
        return (Value){.state = VALUE_FAILED};
    return value_from_exact(digits, (u8)scale);
}

static void add_numeric(Numeric number, RowsBuilder *rows)
{
    Value value = numeric_value(number);
    Long digits;
    if (value.state == VALUE_FAILED &&
        long_from_numeric(VARDATA(number), VARSIZE(number) - VARHDRSZ, &digits))
        rows_add_long(rows, digits.words, long_words_for(digits.whole_digits + digits.scale) * sizeof(u64),
                      (u8)digits.scale, (u8)digits.scale);
    else
        rows_add(rows, value);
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
    case COLUMN_TID:
        return value_from_exact(tid_code((ItemPointer)DatumGetPointer(datum)), 0);
    default:
        return value_from_exact(convert_integer(converter, datum), 0);
    }
}

void convert_to_value(const Converter *converter, Datum datum, bool is_null, RowsBuilder *rows)
{
    if (is_null)
        rows_add(rows, (Value){.state = VALUE_NULL});
    else if (converter->column_class == COLUMN_NUMERIC)
        add_numeric(DatumGetNumeric(datum), rows);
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

static Datum tid_datum(i64 code)
{
    ItemPointer tid = palloc(sizeof *tid);
    *tid = tid_of_code(code);
    return PointerGetDatum(tid);
}

static Datum long_datum(const Converter *converter, const char *bytes, const Value *value)
{
    char text[LONG_TEXT_BYTES];
    long_value_print(value, bytes, text);
    return DirectFunctionCall3(converter->column_class == COLUMN_NUMERIC ? numeric_in : int8in,
                               CStringGetDatum(text), 0, Int32GetDatum(-1));
}

Datum convert_to_datum(const Converter *converter, const char *bytes, const Value *value)
{
    Assert(value->state == VALUE_PRESENT);
    if (value->is_long)
        return long_datum(converter, bytes, value);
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
        if (scale_is_special(value->scale))
            return DirectFunctionCall3(numeric_in, CStringGetDatum(special_numeric_name(value->scale)), 0,
                                       Int32GetDatum(-1));
        return NumericGetDatum(numeric_from_scaled(value_exact(value), value->scale));
    case COLUMN_TID:
        return tid_datum((i64)value->low);
    default:
        return bytes_datum(converter, bytes + value->offset, value->length);
    }
}

/* A float is a double's bits, and so needs no more than a copy. */
static Value element_value(const Converter *converter, const ListElement *header, const char *bytes)
{
    if (converter->column_class == COLUMN_BYTES)
        return (Value){.length = header->size};
    Value as_long = value_of_long(0, header->size, header->scale, header->shown);
    bool is_sized = header->is_long || header->size == sizeof(i64) || header->size == sizeof(i128);
    if (!is_sized || !exact_value_valid(&as_long) || (!header->is_long && header->scale > MAX_SCALE))
        elog(ERROR, "the strata engine sent an invalid list");
    if (header->is_long)
        return as_long;
    i64 word;
    memcpy(&word, bytes, sizeof word);
    i128 digits = word;
    if (header->size == sizeof digits)
        memcpy(&digits, bytes, sizeof digits);
    return value_of_digits(TYPE_EXACT, digits, header->scale, header->shown);
}

static const char *take_element(Reader *elements, ListElement *header)
{
    const void *stored = reader_take(elements, 1, sizeof *header);
    *header = (ListElement){0};
    if (stored)
        memcpy(header, stored, sizeof *header);
    const char *payload = reader_take(elements, header->size, 1);
    if (elements->failed)
        elog(ERROR, "the strata engine sent a list that is cut short");
    return payload;
}

NullableDatum convert_element(const Converter *converter, Reader *elements)
{
    ListElement header;
    const char *payload = take_element(elements, &header);
    if (header.is_null)
        return (NullableDatum){.isnull = true};
    Value value = element_value(converter, &header, payload);
    return (NullableDatum){convert_to_datum(converter, payload, &value)};
}

Datum convert_list(const Converter *converter, Oid element_type, const char *bytes, const Value *list)
{
    ArrayBuildState *array = initArrayResult(element_type, CurrentMemoryContext, false);
    for (Reader elements = {bytes + list->offset, list->length}; elements.size > 0;) {
        NullableDatum element = convert_element(converter, &elements);
        accumArrayResult(array, element.value, element.isnull, element_type, CurrentMemoryContext);
    }
    return makeMdArrayResult(array, 1, &array->nelems, &(int){1}, CurrentMemoryContext, false);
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
