/* Structs and maps become objects, and lists arrays. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "pg/load/arrow/json_value.h"
#include "pg/load/arrow/printing.h"

static JsonbValue string_value(const char *text)
{
    return (JsonbValue){.type = jbvString, .val.string = {.val = (char *)text, .len = (int)strlen(text)}};
}

static bool is_float(const FileColumn *column)
{
    return column->field->type == FIELD_TYPE_FLOAT4 || column->field->type == FIELD_TYPE_FLOAT8;
}

/* As a key, or as a value that JSON has no type for. */
static const char *text_of(const FileColumn *column, uint32 row)
{
    static const int utc = 0;
    int32 typmod;
    Oid output, type = field_natural_type(column->field, &typmod);
    bool is_varlena;
    FmgrInfo printer;

    if (field_is_nested(column->field))
        return DatumGetCString(DirectFunctionCall1(jsonb_out, json_value_of(column, row)));
    if (type == TEXTOID)
        return file_column_string(column, row);
    if (is_float(column))
        return file_column_float_digits(column, row);

    Datum value = file_column_scalar(column, row);
    if (type == BOOLOID)
        return DatumGetBool(value) ? "true" : "false";
    if (type == DATEOID || type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID)
        return JsonEncodeDateTime(NULL, value, type, &utc);
    getTypeOutputInfo(type, &output, &is_varlena);
    fmgr_info(output, &printer);
    return print_in_default_style(&printer, value);
}

static JsonbValue number_value(Datum number)
{
    return (JsonbValue){.type = jbvNumeric, .val.numeric = DatumGetNumeric(number)};
}

static JsonbValue float_value(const char *digits)
{
    if (strpbrk(digits, "NI"))
        return string_value(digits);
    return number_value(DirectFunctionCall3(numeric_in, CStringGetDatum(digits), ObjectIdGetDatum(InvalidOid),
                                            Int32GetDatum(-1)));
}

static JsonbValue scalar_value(const FileColumn *column, uint32 row)
{
    JsonbValue value = {.type = jbvNull};
    if (file_column_is_null(column, row))
        return value;

    switch (column->field->type) {
    case FIELD_TYPE_BOOL:
        return (JsonbValue){.type = jbvBool, .val.boolean = column->numbers[row] != 0};
    case FIELD_TYPE_INT2:
    case FIELD_TYPE_INT4:
    case FIELD_TYPE_INT8:
        return number_value(NumericGetDatum(int64_to_numeric(column->numbers[row])));
    case FIELD_TYPE_DECIMAL:
        return number_value(file_column_scalar(column, row));
    case FIELD_TYPE_FLOAT4:
    case FIELD_TYPE_FLOAT8:
        return float_value(file_column_float_digits(column, row));
    case FIELD_TYPE_JSON:
        JsonbToJsonbValue(DatumGetJsonbP(file_column_scalar(column, row)), &value);
        return value;
    default:
        return string_value(text_of(column, row));
    }
}

static JsonbValue *push_nested(JsonbParseState **state, const FileColumn *column, uint32 row);

static void push_value(JsonbParseState **state, JsonbIteratorToken role, const FileColumn *column, uint32 row)
{
    CHECK_FOR_INTERRUPTS();
    if (field_is_nested(column->field) && !file_column_is_null(column, row)) {
        push_nested(state, column, row);
    } else {
        JsonbValue value = scalar_value(column, row);
        pushJsonbValue(state, role, &value);
    }
}

static void push_pair(JsonbParseState **state, const char *name, const FileColumn *column, uint32 row)
{
    JsonbValue key = string_value(name);
    pushJsonbValue(state, WJB_KEY, &key);
    push_value(state, WJB_VALUE, column, row);
}

static JsonbValue *push_object(JsonbParseState **state, const FileColumn *column, uint32 row)
{
    bool is_map = column->field->type == FIELD_TYPE_MAP;
    uint32 pairs = is_map ? file_column_length(column, row) : (uint32)column->field->child_count;

    pushJsonbValue(state, WJB_BEGIN_OBJECT, NULL);
    for (uint32 i = 0; i < pairs; i++) {
        uint32 entry = is_map ? column->offsets[row] + i : row;
        if (!is_map)
            push_pair(state, column->field->children[i].name, &column->children[i], entry);
        else if (!file_column_is_null(&column->children[0], entry))
            push_pair(state, text_of(&column->children[0], entry), &column->children[1], entry);
        else
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("a map has a key that is NULL"));
    }

    JsonbValue *object = pushJsonbValue(state, WJB_END_OBJECT, NULL);
    if ((uint32)object->val.object.nPairs != pairs)
        ereport(
            ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
            errmsg("a %s has the same key twice, which jsonb cannot hold", field_type_name(column->field)));
    return object;
}

static JsonbValue *push_nested(JsonbParseState **state, const FileColumn *column, uint32 row)
{
    if (column->field->type != FIELD_TYPE_LIST)
        return push_object(state, column, row);

    pushJsonbValue(state, WJB_BEGIN_ARRAY, NULL);
    for (uint32 element = column->offsets[row]; element < column->offsets[row + 1]; element++)
        push_value(state, WJB_ELEM, column->children, element);
    return pushJsonbValue(state, WJB_END_ARRAY, NULL);
}

Datum json_value_of(const FileColumn *column, uint32 row)
{
    JsonbParseState *state = NULL;
    if (field_is_nested(column->field))
        return JsonbPGetDatum(JsonbValueToJsonb(push_nested(&state, column, row)));

    JsonbValue value = scalar_value(column, row);
    return JsonbPGetDatum(JsonbValueToJsonb(&value));
}
