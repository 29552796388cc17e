#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/values/data_row.h"

#define DATA_ROW 'D'
#define LENGTH_BYTES ((int)sizeof(int32))
#define MAX_NUMBER_BYTES (MAX_SCALE + 3) /* with its sign, a zero and the point */

/* Digits are the same in every encoding that a client can have. */
static FieldForm text_form(Oid output_function)
{
    switch (output_function) {
    case F_INT2OUT:
    case F_INT4OUT:
    case F_INT8OUT:
        return FIELD_INTEGER;
    case F_NUMERIC_OUT:
        return FIELD_DECIMAL;
    case F_TEXTOUT:
    case F_VARCHAROUT:
    case F_BPCHAROUT:
        return pg_get_client_encoding() == GetDatabaseEncoding() ? FIELD_BYTES : FIELD_OUTPUT_FUNCTION;
    default:
        return FIELD_OUTPUT_FUNCTION;
    }
}

/* A user's type may borrow an output function, and still travel as plain bytes. */
static bool is_held_as(FieldForm form, const Converter *converter)
{
    return form == FIELD_INTEGER   ? converter->column_class == COLUMN_INTEGER
           : form == FIELD_DECIMAL ? converter->column_class == COLUMN_NUMERIC
                                   : converter->column_class == COLUMN_BYTES && converter->length < 0;
}

RowField data_row_field(int column, Oid type, bool binary)
{
    RowField field = {column, FIELD_SEND_FUNCTION, converter_for(type)};
    Oid function;
    bool is_varlena;
    (binary ? getTypeBinaryOutputInfo : getTypeOutputInfo)(type, &function, &is_varlena);
    fmgr_info(function, &field.function);
    if (!binary)
        field.form =
            is_held_as(text_form(function), &field.converter) ? text_form(function) : FIELD_OUTPUT_FUNCTION;
    return field;
}

/* Where the bytes of the next field go, with room for `most` of them. */
static char *open_field(StringInfo message, int most)
{
    if (most >= message->maxlen - message->len - LENGTH_BYTES)
        enlargeStringInfo(message, LENGTH_BYTES + most);
    return message->data + message->len + LENGTH_BYTES;
}

static void close_field(StringInfo message, int length)
{
    pq_writeint32(message, length);
    message->len += Max(length, 0);
}

static void write_bytes(StringInfo message, const char *bytes, Size length)
{
    memcpy(open_field(message, (int)length), bytes, length);
    close_field(message, (int)length);
}

static void write_decimal(StringInfo message, int64 digits, int scale)
{
    if (scale_is_special(scale)) {
        pq_sendint32(message, strlen(special_numeric_name(scale)));
        appendStringInfoString(message, special_numeric_name(scale));
        return;
    }
    char *start = open_field(message, MAX_NUMBER_BYTES), *first = start + (digits < 0);
    *start = '-';
    int count = pg_ulltoa_n(digits < 0 ? -(uint64)digits : (uint64)digits, first);
    if (count <= scale) {
        memmove(first + scale + 1 - count, first, count);
        memset(first, '0', scale + 1 - count);
        count = scale + 1;
    }
    if (scale > 0) {
        char *point = first + count++ - scale;
        memmove(point + 1, point, scale);
        *point = '.';
    }
    close_field(message, (int)(first + count - start));
}

static void write_by_function(StringInfo message, RowField *field, Datum datum)
{
    if (field->form == FIELD_SEND_FUNCTION) {
        const bytea *bytes = SendFunctionCall(&field->function, datum);
        write_bytes(message, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
        return;
    }
    const char *text = OutputFunctionCall(&field->function, datum);
    text = pg_server_to_client(text, (int)strlen(text));
    write_bytes(message, text, strlen(text));
}

static void write_field(StringInfo message, RowField *field, const char *bytes, const Value *value)
{
    if (value->state != VALUE_PRESENT) {
        open_field(message, 0);
        close_field(message, -1);
    } else if (field->form == FIELD_INTEGER && !value->is_long)
        write_decimal(message, (int64)value->low, 0);
    else if (field->form == FIELD_DECIMAL && !value->is_long && value_exact(value) == (int64)value->low)
        write_decimal(message, (int64)value->low, value->scale);
    else if (field->form == FIELD_BYTES)
        write_bytes(message, bytes + value->offset, value->length);
    else
        write_by_function(message, field, convert_to_datum(&field->converter, bytes, value));
}

void data_row_send(StringInfo message, RowField *fields, int field_count, const BatchColumn *columns, u64 row)
{
    pq_beginmessage_reuse(message, DATA_ROW);
    pq_writeint16(message, field_count);
    for (RowField *field = fields; field < fields + field_count; field++) {
        Value value = batch_value(&columns[field->column], row);
        write_field(message, field, columns[field->column].bytes, &value);
    }
    pq_endmessage_reuse(message);
}
