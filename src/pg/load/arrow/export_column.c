/* A type that Arrow lacks is written as its text, with its name in the field's metadata. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "pg/load/arrow/export_column.h"
#include "pg/load/arrow/printing.h"
#include "pg/table/column/column_form.h"
#include "pg/table/column/column_type.h"
#include "pg/table/page/compat.h"

#define MOST_DECIMAL_DIGITS 38

static FieldHeader decimal_header(int32 typmod)
{
    int precision = (typmod - VARHDRSZ) >> 16, scale = (typmod - VARHDRSZ) & 0x7ff;
    if (typmod < 0 || precision > MOST_DECIMAL_DIGITS || scale > precision)
        return (FieldHeader){FIELD_TYPE_UNSUPPORTED};
    return (FieldHeader){.type = FIELD_TYPE_DECIMAL, .precision = precision, .scale = scale};
}

static FieldHeader header_for(Oid type, int32 typmod)
{
    static const struct {
        Oid type;
        FieldType field;
    } pairs[] = {{BOOLOID, FIELD_TYPE_BOOL},           {INT2OID, FIELD_TYPE_INT2},
                 {INT4OID, FIELD_TYPE_INT4},           {INT8OID, FIELD_TYPE_INT8},
                 {FLOAT4OID, FIELD_TYPE_FLOAT4},       {FLOAT8OID, FIELD_TYPE_FLOAT8},
                 {DATEOID, FIELD_TYPE_DATE},           {TIMEOID, FIELD_TYPE_TIME},
                 {TIMESTAMPOID, FIELD_TYPE_TIMESTAMP}, {TIMESTAMPTZOID, FIELD_TYPE_TIMESTAMPTZ},
                 {UUIDOID, FIELD_TYPE_UUID},           {BYTEAOID, FIELD_TYPE_BINARY},
                 {TEXTOID, FIELD_TYPE_TEXT},           {VARCHAROID, FIELD_TYPE_TEXT},
                 {BPCHAROID, FIELD_TYPE_TEXT},         {JSONOID, FIELD_TYPE_JSON},
                 {JSONBOID, FIELD_TYPE_JSON}};

    for (Size i = 0; i < lengthof(pairs); i++)
        if (pairs[i].type == type)
            return (FieldHeader){pairs[i].field};
    if (type_is_array(type) && get_array_type(get_element_type(type)) == type)
        return (FieldHeader){.type = FIELD_TYPE_LIST, .children = 1};
    return type == NUMERICOID ? decimal_header(typmod) : (FieldHeader){FIELD_TYPE_UNSUPPORTED};
}

static bool has_offsets(const ExportColumn *column)
{
    return column->header.type >= FIELD_TYPE_DECIMAL;
}

static void add_offset(ExportColumn *column)
{
    u32 offset = column->element ? column->element->rows : (u32)column->bytes.len;
    appendBinaryStringInfo(&column->values, (const char *)&offset, sizeof offset);
}

static void empty_column(ExportColumn *column)
{
    column->rows = 0;
    column->has_nulls = false;
    resetStringInfo(&column->nulls);
    resetStringInfo(&column->values);
    resetStringInfo(&column->bytes);
    if (has_offsets(column))
        add_offset(column);
}

static bool needs_note(const ExportColumn *column, Oid type, int32 typmod)
{
    if (column->element)
        return column->element->type_name[0] != '\0';
    return (column->is_printed && type != JSONBOID) || type == VARCHAROID || type == BPCHAROID ||
           type == JSONOID || (typmod >= 0 && type != NUMERICOID);
}

ExportColumn *export_column_create(const char *name, Oid type, int32 typmod)
{
    ExportColumn *column = palloc0(sizeof *column);
    Oid output;
    bool is_varlena;

    type = getBaseTypeAndTypmod(type, &typmod);
    column->name = name;
    column->header = header_for(type, typmod);
    column->is_printed = column->header.type == FIELD_TYPE_UNSUPPORTED || type == JSONBOID;
    if (column->header.type == FIELD_TYPE_UNSUPPORTED)
        column->header.type = FIELD_TYPE_TEXT;
    if (column->header.type == FIELD_TYPE_LIST)
        column->element = export_column_create("element", get_element_type(type), typmod);

    bits16 naming = FORMAT_TYPE_TYPEMOD_GIVEN | (type >= FirstNormalObjectId ? FORMAT_TYPE_FORCE_QUALIFY : 0);
    column->type_name = needs_note(column, type, typmod) ? format_type_extended(type, typmod, naming) : "";
    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info(output, &column->output);
    get_typlenbyvalalign(type, &column->length, &column->by_value, &column->alignment);
    initStringInfo(&column->nulls);
    initStringInfo(&column->values);
    initStringInfo(&column->bytes);
    empty_column(column);
    return column;
}

static void put_utf8(Writer *body, const char *text)
{
    arrow_put_string(body, pg_server_to_any(text, (int)strlen(text), PG_UTF8));
}

void export_column_describe(const ExportColumn *column, Writer *body)
{
    writer_put(body, &column->header, sizeof column->header);
    put_utf8(body, column->name);
    put_utf8(body, column->type_name);
    if (column->element)
        export_column_describe(column->element, body);
}

static void add_text(ExportColumn *column, const char *text, int length)
{
    const char *converted = pg_server_to_any(text, length, PG_UTF8);
    appendBinaryStringInfo(&column->bytes, converted, converted == text ? length : (int)strlen(converted));
}

static void add_decimal(ExportColumn *column, Datum value)
{
    i128 digits;
    int scale;
    if (!numeric_to_scaled(DatumGetNumeric(value), &digits, &scale) || scale != column->header.scale)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("value \"%s\" cannot be exported as a decimal",
                       OutputFunctionCall(&column->output, value)),
                errhint("Cast the column to numeric without a precision, which is written as text."));
    appendBinaryStringInfo(&column->bytes, (const char *)&digits, sizeof digits);
}

static Size add_elements(ExportColumn *column, Datum value)
{
    ArrayType *array = DatumGetArrayTypeP(value);
    ExportColumn *element = column->element;
    Datum *values;
    bool *nulls;
    int count;
    Size size = 0;

    if (ARR_NDIM(array) > 1 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] != 1))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("an array can be exported only if it has one dimension, which starts at 1"),
                errhint("Cast the column to text, or use to_jsonb."));
    deconstruct_array(array, ARR_ELEMTYPE(array), element->length, element->by_value, element->alignment,
                      &values, &nulls, &count);
    for (int i = 0; i < count; i++)
        size += export_column_add(element, values[i], nulls[i]);
    return size;
}

static void add_bytes(ExportColumn *column, Datum value)
{
    if (column->is_printed) {
        const char *text = print_in_default_style(&column->output, value);
        add_text(column, text, (int)strlen(text));
    } else if (column->header.type == FIELD_TYPE_DECIMAL) {
        add_decimal(column, value);
    } else if (column->header.type == FIELD_TYPE_UUID) {
        appendBinaryStringInfo(&column->bytes, DatumGetPointer(value), UUID_LEN);
    } else {
        const struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
        if (column->header.type == FIELD_TYPE_BINARY)
            appendBinaryStringInfo(&column->bytes, VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
        else
            add_text(column, VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
    }
}

Size export_column_add(ExportColumn *column, Datum value, bool is_null)
{
    Size size = sizeof(i64), before = column->bytes.len;

    column->rows++;
    column->has_nulls |= is_null;
    appendStringInfoCharMacro(&column->nulls, is_null);
    if (!has_offsets(column)) {
        i64 number =
            is_null ? 0 : column_code(column->length == 1 ? FORM_BOOL : FORM_SIGNED, column->length, value);
        appendBinaryStringInfo(&column->values, (const char *)&number, sizeof number);
        return size;
    }

    if (!is_null && column->element)
        size += add_elements(column, value);
    else if (!is_null)
        add_bytes(column, value);
    add_offset(column);
    return size + column->bytes.len - before;
}

void export_column_put(ExportColumn *column, Writer *body)
{
    ExchangeColumn header = {column->has_nulls, has_offsets(column) && !column->element};

    writer_put(body, &header, sizeof header);
    if (header.has_nulls)
        writer_put(body, column->nulls.data, column->nulls.len);
    writer_put(body, column->values.data, column->values.len);
    if (column->element)
        export_column_put(column->element, body);
    else
        writer_put(body, column->bytes.data, column->bytes.len);
    empty_column(column);
}
