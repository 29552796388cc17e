/* A value is read as some type, and then cast. It fits if the reverse cast gives it back. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "pg/load/arrow/conversion.h"
#include "pg/load/arrow/json_value.h"
#include "pg/load/arrow/printing.h"
#include "pg/table/column/column_form.h"

static bool is_integer(Oid type)
{
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool is_json(Oid type)
{
    return type == JSONOID || type == JSONBOID;
}

/* Casts of the user's own are not run. Those from a float to numeric keep too few digits. */
static bool goes_through_text(Oid from, Oid to)
{
    return TypeCategory(to) == TYPCATEGORY_STRING || to == JSONOID || to >= FirstNormalObjectId ||
           ((from == FLOAT4OID || from == FLOAT8OID) && to == NUMERICOID) ||
           (is_integer(from) && to == BOOLOID);
}

static bool choose_array(Conversion *conversion, const FileField *elements)
{
    Oid element_type = get_element_type(conversion->base_type);
    bool is_deeper =
        elements->type == FIELD_TYPE_LIST && !is_json(element_type) && !type_is_array_domain(element_type);

    conversion->reading = is_deeper ? READ_ARRAYS : READ_ARRAY;
    conversion->element =
        conversion_create(elements, is_deeper ? conversion->base_type : element_type, conversion->typmod,
                          conversion->parser.truncates, conversion->context);
    return conversion->element != NULL;
}

static void choose_reading(Conversion *conversion, const FileField *field)
{
    int32 typmod;
    Oid base = conversion->base_type, output;
    Oid natural = field_is_nested(field) || is_json(base) ? JSONBOID : field_natural_type(field, &typmod);
    bool is_varlena;

    conversion->read_type = base;
    if (field->type == FIELD_TYPE_TEXT || field->type == FIELD_TYPE_JSON ||
        field->type == FIELD_TYPE_BINARY) {
        conversion->reading = base == BYTEAOID ? READ_BYTES : READ_PARSED;
    } else if (goes_through_text(natural, base)) {
        conversion->reading = READ_PRINTED;
        conversion->prints_json = natural == JSONBOID;
    } else {
        conversion->reading = natural == JSONBOID ? READ_JSON : READ_NATURAL;
        conversion->read_type = natural;
    }

    getTypeOutputInfo(natural, &output, &is_varlena);
    fmgr_info(output, &conversion->output);
}

static ExprState *cast_between(Oid from, Oid to, int32 typmod, CoercionContext strength)
{
    CaseTestExpr *value = makeNode(CaseTestExpr);
    value->typeId = from;
    value->typeMod = -1;

    Node *cast =
        coerce_to_target_type(NULL, (Node *)value, from, to, typmod, strength, COERCE_IMPLICIT_CAST, -1);
    return cast ? ExecInitExpr(expression_planner((Expr *)cast), NULL) : NULL;
}

static bool choose_cast(Conversion *conversion)
{
    Oid from = conversion->read_type, to = conversion->base_type;
    if (from == to && conversion->typmod < 0)
        return true;

    conversion->read_entry = lookup_type_cache(from, TYPECACHE_EQ_OPR_FINFO);
    conversion->cast = cast_between(from, to, conversion->typmod, COERCION_ASSIGNMENT);
    if (from != to)
        conversion->cast_back = cast_between(to, from, -1, COERCION_EXPLICIT);
    return conversion->cast && (from == to || conversion->cast_back);
}

Conversion *conversion_create(const FileField *field, Oid type, int32 typmod, bool truncates,
                              ExprContext *context)
{
    Conversion *conversion = palloc(sizeof *conversion);
    Oid base = getBaseTypeAndTypmod(type, &typmod);

    *conversion = (Conversion){.type = type,
                               .base_type = base,
                               .typmod = typmod,
                               .parser = text_parser_create(base, truncates),
                               .base_entry = lookup_type_cache(base, 0),
                               .context = context,
                               .memory = CurrentMemoryContext};
    if (field->type == FIELD_TYPE_NULL)
        return conversion;
    if (field->type == FIELD_TYPE_LIST && type_is_array(base) &&
        get_array_type(get_element_type(base)) == base)
        return choose_array(conversion, field->children) ? conversion : NULL;

    choose_reading(conversion, field);
    return choose_cast(conversion) ? conversion : NULL;
}

static Datum read_array(Conversion *conversion, const FileColumn *column, uint32 row)
{
    const TypeCacheEntry *type = conversion->element->base_entry;
    int count = (int)file_column_length(column, row), first = 1;
    Datum *values = palloc(count * sizeof *values);
    bool *nulls = palloc(count * sizeof *nulls);

    for (int i = 0; i < count; i++)
        values[i] =
            conversion_value(conversion->element, column->children, column->offsets[row] + i, &nulls[i]);
    return PointerGetDatum(construct_md_array(values, nulls, 1, &count, &first, conversion->element->type,
                                              type->typlen, type->typbyval, type->typalign));
}

/* PostgreSQL refuses lists that are NULL, empty or of different lengths. */
static Datum read_arrays(Conversion *conversion, const FileColumn *column, uint32 row)
{
    ArrayBuildStateArr *array =
        initArrayResultArr(conversion->base_type, InvalidOid, CurrentMemoryContext, false);
    for (uint32 element = column->offsets[row]; element < column->offsets[row + 1]; element++) {
        bool is_null;
        Datum value = conversion_value(conversion->element, column->children, element, &is_null);
        accumArrayResultArr(array, value, is_null, conversion->base_type, CurrentMemoryContext);
    }
    return makeArrayResultArr(array, CurrentMemoryContext, false);
}

static char *print_value(Conversion *conversion, const FileColumn *column, uint32 row)
{
    if (conversion->prints_json)
        return OutputFunctionCall(&conversion->output, json_value_of(column, row));
    if (column->field->type == FIELD_TYPE_FLOAT4 || column->field->type == FIELD_TYPE_FLOAT8)
        return file_column_float_digits(column, row);
    return print_in_default_style(&conversion->output, file_column_scalar(column, row));
}

static Datum read_value(Conversion *conversion, const FileColumn *column, uint32 row)
{
    switch (conversion->reading) {
    case READ_BYTES:
        return column_datum_from_bytes(-1, column->bytes + column->offsets[row],
                                       file_column_length(column, row));
    case READ_PARSED:
        if (conversion->base_type == UUIDOID && column->field->type == FIELD_TYPE_BINARY &&
            file_column_length(column, row) == UUID_LEN)
            return column_datum_from_bytes(UUID_LEN, column->bytes + column->offsets[row], UUID_LEN);
        return text_parse_exactly(&conversion->parser, file_column_string(column, row));
    case READ_PRINTED:
        return text_parse_exactly(&conversion->parser, print_value(conversion, column, row));
    case READ_JSON:
        return json_value_of(column, row);
    case READ_ARRAY:
        return read_array(conversion, column, row);
    case READ_ARRAYS:
        return read_arrays(conversion, column, row);
    default:
        return file_column_scalar(column, row);
    }
}

static Datum run_cast(const Conversion *conversion, ExprState *cast, Datum value)
{
    bool is_null;
    conversion->context->caseValue_datum = value;
    conversion->context->caseValue_isNull = false;
    value = ExecEvalExpr(cast, conversion->context, &is_null);
    if (is_null)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("a value does not fit type %s", format_type_be(conversion->type)));
    return value;
}

static bool is_same(TypeCacheEntry *type, Datum a, Datum b)
{
    return datum_image_eq(a, b, type->typbyval, type->typlen) ||
           (OidIsValid(type->eq_opr) &&
            DatumGetBool(FunctionCall2Coll(&type->eq_opr_finfo, C_COLLATION_OID, a, b)));
}

static bool is_unchanged(const Conversion *conversion, Datum value, Datum cast)
{
    if (conversion->read_type == FLOAT8OID && conversion->base_type == FLOAT4OID)
        return real_stands_for(DatumGetFloat4(cast), DatumGetFloat8(value));
    return is_same(conversion->read_entry, value,
                   conversion->cast_back ? run_cast(conversion, conversion->cast_back, cast) : cast);
}

static Datum cast_exactly(const Conversion *conversion, Datum value)
{
    Oid from = conversion->read_type, to = conversion->base_type;
    Datum cast = run_cast(conversion, conversion->cast, value);
    if (!is_unchanged(conversion, value, cast))
        refuse_changed_value(value_as_shown(from, value), to, conversion->typmod, cast,
                             (from == TIMESTAMPTZOID) == (to == TIMESTAMPTZOID)
                                 ? NULL
                                 : "The session's TimeZone applies. UTC skips and repeats no hour.");
    return cast;
}

Datum conversion_value(Conversion *conversion, const FileColumn *column, uint32 row, bool *is_null)
{
    Datum value = 0;

    CHECK_FOR_INTERRUPTS();
    *is_null = file_column_is_null(column, row);
    if (!*is_null)
        value = read_value(conversion, column, row);
    if (!*is_null && conversion->cast)
        value = cast_exactly(conversion, value);
    if (conversion->type != conversion->base_type)
        domain_check(value, *is_null, conversion->type, &conversion->domain_state, conversion->memory);
    return value;
}
