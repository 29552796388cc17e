/* jsonb. A chain of paths is followed within the stored document, and only what it leads to is read. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "common/rules/datums.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/internal.h"

#define MAX_CONTAINED_VALUES 32

static i32 kind_of(Translator *translator, i32 item)
{
    return emit_unary(translator->builder, EXPR_JSON_KIND, item);
}

static i32 kind_is(Translator *translator, i32 item, JsonKind kind)
{
    return emit_with(translator->builder, EXPR_EQ, kind_of(translator, item), kind);
}

static i32 bytes_of(Translator *translator, i32 item)
{
    return emit(translator->builder, EXPR_JSON_BYTES, TYPE_BYTES, &item, 1, 0);
}

static i32 text_param(Translator *translator, const char *text)
{
    return emit_param(translator->builder, make_text(text));
}

static i32 emit_step(Translator *translator, i32 item, i32 key, i32 step)
{
    return emit(translator->builder, EXPR_JSON_STEP, TYPE_EXACT, (i32[]){item, key, step}, 3, 0);
}

static i32 step_by_key(Translator *translator, i32 item, i32 key)
{
    return emit_step(translator, item, key, emit_integer(translator->builder, JSON_BY_KEY));
}

/* The elements of a constant text array that has no NULLs. */
static bool constant_texts(Node *array, List **texts)
{
    Datum datum;
    bool is_null = false;
    if (!constant_datum(array, &datum))
        return false;
    ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(datum), 0, NULL);
    while (list_length(*texts) <= MAX_CONTAINED_VALUES && array_iterate(iterator, &datum, &is_null) &&
           !is_null)
        *texts = lappend(*texts, TextDatumGetCString(datum));
    return !is_null && list_length(*texts) <= MAX_CONTAINED_VALUES;
}

/* Each of a path's texts is a key, or if it is an integer, an index too. */
static i32 follow_path(Translator *translator, i32 item, Node *path)
{
    List *texts = NIL;
    if (!constant_texts(path, &texts))
        return NONE;
    ListCell *cell;
    foreach (cell, texts) {
        char *text = lfirst(cell), *end;
        i64 index = strtol(text, &end, 10);
        bool is_index = end > text && *end == '\0' && index >= -PG_INT32_MAX && index <= PG_INT32_MAX;
        i64 step = JSON_BY_KEY + (is_index ? index * JSON_STEP_UNIT + JSON_BY_INDEX : 0);
        item = emit_step(translator, item, text_param(translator, text),
                         emit_param(translator->builder, make_int8(step)));
    }
    return item;
}

static i32 item_of(Translator *translator, Node *document);

/* What the call's path leads to. */
static i32 item_at(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    i32 item = item_of(translator, call->args[0]);
    if (call->types[1] == TEXTARRAYOID)
        return follow_path(translator, item, call->args[1]);
    i32 operand = call_argument(translator, call, 1);
    if (call->types[1] == TEXTOID)
        return step_by_key(translator, item, operand);
    return emit_step(translator, item, text_param(translator, ""),
                     emit_with(builder, EXPR_ADD, emit_with(builder, EXPR_MUL, operand, JSON_STEP_UNIT),
                               JSON_BY_INDEX | JSON_INTO_SCALAR));
}

static bool is_path(Translator *translator, Node *expr, Oid result, Call *call)
{
    return call_from_node(expr, call) && call->types[0] == JSONBOID && call->result == result &&
           call->count == 2 &&
           (strncmp(call->name, "->", 2) == 0 || strncmp(call->name, "#>", 2) == 0 ||
            strncmp(call->name, "jsonb_extract_path", strlen("jsonb_extract_path")) == 0) &&
           !expr_is_leaf(translator, expr);
}

/* Where SQL has NULL, it is NULL or JSON_MISSING. */
static i32 item_of(Translator *translator, Node *document)
{
    Call call;
    check_stack_depth();
    i32 item = is_path(translator, document, JSONBOID, &call) ? item_at(translator, &call) : NONE;
    return item != NONE ? item
                        : translate_reading(translator, EXPR_JSON_ROOT, TYPE_EXACT,
                                            (i32[]){translate_expr(translator, document)}, 1, 0);
}

static i32 unless_missing(Translator *translator, i32 item, i32 value)
{
    return emit_if(translator->builder,
                   emit_with(translator->builder, EXPR_NE, kind_of(translator, item), JSON_MISSING), value,
                   emit_null(translator->builder, emitted_type(translator->builder, value)));
}

static i32 unless_null(Translator *translator, i32 item, i32 value)
{
    return unless_missing(translator, item,
                          emit_null_if(translator->builder, kind_is(translator, item, JSON_NULL), value));
}

static i32 translate_part(Translator *translator, const Call *call, int unused)
{
    i32 item = item_at(translator, call);
    return unless_missing(translator, item,
                          translate_building(translator, BUILD_DOCUMENT,
                                             (i32[]){bytes_of(translator, item), kind_of(translator, item)},
                                             2));
}

/* Numbers are written out only once one has turned up, and PostgreSQL writes containers. */
static i32 translate_part_as_text(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 item = item_at(translator, call), bytes = bytes_of(translator, item);
    i32 text =
        emit_if(builder, kind_is(translator, item, JSON_FALSE), text_param(translator, "false"), bytes);
    text = emit_if(builder, kind_is(translator, item, JSON_TRUE), text_param(translator, "true"), text);
    i32 is_number = kind_is(translator, item, JSON_NUMBER);
    i32 is_word = emit_binary(builder, EXPR_AND, emit_unary(builder, EXPR_NOT, is_number),
                              emit_with(builder, EXPR_LT, kind_of(translator, item), JSON_ARRAY));
    text = unless_null(translator, item, emit_binary(builder, EXPR_REQUIRE, is_word, text));
    i32 number = translate_number(translator, bytes, NUMERICOID, READ_STORED);
    return emit_binary(
        builder, EXPR_OR_ELSE, text,
        emit_if(builder, is_number, translate_building(translator, BUILD_NUMBER, &number, 1), text));
}

i32 translate_document_number(Translator *translator, Node *text, Oid type)
{
    Call call;
    if (!is_path(translator, text, TEXTOID, &call))
        return NONE;
    i32 item = item_at(translator, &call), bytes = bytes_of(translator, item);
    return unless_null(translator, item,
                       emit_if(translator->builder, kind_is(translator, item, JSON_NUMBER),
                               translate_number(translator, bytes, type, READ_STORED),
                               translate_number(translator, bytes, type, 0)));
}

static i32 translate_cast(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 item = item_of(translator, call->args[0]), value = kind_is(translator, item, JSON_TRUE);
    i32 fits = emit_binary(builder, EXPR_OR, value, kind_is(translator, item, JSON_FALSE));
    if (call->result != BOOLOID) {
        fits = kind_is(translator, item, JSON_NUMBER);
        value = translate_number(translator, bytes_of(translator, item), call->result, READ_STORED);
    }
    return unless_missing(translator, item, emit_binary(builder, EXPR_REQUIRE, fits, value));
}

static i32 translate_type_name(Translator *translator, const Call *call, int unused)
{
    static const char *const names[] = {
        [JSON_STRING] = "string", [JSON_NUMBER] = "number", [JSON_FALSE] = "boolean", [JSON_TRUE] = "boolean",
        [JSON_NULL] = "null",     [JSON_ARRAY] = "array",   [JSON_OBJECT] = "object"};
    i32 item = item_of(translator, call->args[0]), name = emit_null(translator->builder, TYPE_BYTES);
    for (JsonKind kind = 0; kind < lengthof(names); kind++)
        name = emit_if(translator->builder, kind_is(translator, item, kind),
                       text_param(translator, names[kind]), name);
    return name;
}

static i32 translate_array_length(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 item = item_of(translator, call->args[0]);
    i32 header = emit(builder, EXPR_FIELD, TYPE_EXACT,
                      (i32[]){bytes_of(translator, item), emit_integer(builder, 0)}, 2, sizeof(uint32));
    return unless_missing(translator, item,
                          emit_binary(builder, EXPR_REQUIRE, kind_is(translator, item, JSON_ARRAY),
                                      emit_with(builder, EXPR_BIT_AND, header, JB_CMASK)));
}

static i32 emit_has(Translator *translator, i32 item, i32 string)
{
    return emit(translator->builder, EXPR_JSON_HAS, TYPE_BOOL, (i32[]){item, string}, 2, 0);
}

static i32 translate_has(Translator *translator, const Call *call, int unused)
{
    i32 item = item_of(translator, call->args[0]);
    return unless_missing(translator, item, emit_has(translator, item, call_argument(translator, call, 1)));
}

static i32 translate_has_some(Translator *translator, const Call *call, int connective)
{
    List *texts = NIL;
    if (!constant_texts(call->args[1], &texts))
        return NONE;
    i32 item = item_of(translator, call->args[0]), tests[MAX_CONTAINED_VALUES];
    for (int i = 0; i < list_length(texts); i++)
        tests[i] = emit_has(translator, item, text_param(translator, list_nth(texts, i)));
    return unless_missing(translator, item,
                          emit(translator->builder, connective, TYPE_BOOL, tests, list_length(texts), 0));
}

static i32 string_param(Translator *translator, const JsonbValue *string)
{
    return text_param(translator, pnstrdup(string->val.string.val, string->val.string.len));
}

static i32 contains_container(Translator *translator, i32 item, JsonbContainer *container, int *budget);

static i32 contains_value(Translator *translator, i32 item, const JsonbValue *value, int *budget)
{
    ProgramBuilder *builder = translator->builder;
    i32 bytes = bytes_of(translator, item);
    switch (value->type) {
    case jbvString:
        return emit_binary(builder, EXPR_AND, kind_is(translator, item, JSON_STRING),
                           emit_binary(builder, EXPR_EQ, bytes, string_param(translator, value)));
    case jbvNumeric:
        return emit_binary(
            builder, EXPR_AND, kind_is(translator, item, JSON_NUMBER),
            emit_binary(
                builder, EXPR_EQ, translate_number(translator, bytes, NUMERICOID, READ_STORED),
                translate_expr(translator,
                               make_constant(NUMERICOID, NumericGetDatum(DatumGetNumericCopy(
                                                             NumericGetDatum(value->val.numeric)))))));
    case jbvBinary:
        return contains_container(translator, item, value->val.binary.data, budget);
    default:
        return kind_is(translator, item,
                       value->type == jbvNull ? JSON_NULL
                       : value->val.boolean   ? JSON_TRUE
                                              : JSON_FALSE);
    }
}

/* An array is searched only for strings. */
static i32 contains_container(Translator *translator, i32 item, JsonbContainer *container, int *budget)
{
    i32 all = kind_is(translator, item, JsonContainerIsObject(container) ? JSON_OBJECT : JSON_ARRAY),
        child = NONE;
    JsonbIterator *iterator = JsonbIteratorInit(container);
    JsonbValue value;
    for (JsonbIteratorToken token;
         all != NONE && (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE;) {
        if (token == WJB_KEY)
            child = step_by_key(translator, item, string_param(translator, &value));
        if (token != WJB_VALUE && token != WJB_ELEM)
            continue;
        i32 own = (*budget)-- <= 0          ? NONE
                  : token == WJB_VALUE      ? contains_value(translator, child, &value, budget)
                  : value.type == jbvString ? emit_has(translator, item, string_param(translator, &value))
                                            : NONE;
        all = emit_binary(translator->builder, EXPR_AND, all, own);
    }
    return all;
}

/* `side` is that of the constant, which the other is to contain. */
static i32 translate_contains(Translator *translator, const Call *call, int side)
{
    Datum datum;
    if (!constant_datum(call->args[side], &datum) || JB_ROOT_IS_SCALAR(DatumGetJsonbP(datum)))
        return NONE;
    i32 item = item_of(translator, call->args[1 - side]);
    return unless_missing(
        translator, item,
        contains_container(translator, item, &DatumGetJsonbP(datum)->root, &(int){MAX_CONTAINED_VALUES}));
}

const CallRule document_rules[] = {
    {"->", 2, translate_part},
    {"#>", 2, translate_part},
    {"jsonb_extract_path", 2, translate_part},
    {"->>", 2, translate_part_as_text},
    {"#>>", 2, translate_part_as_text},
    {"jsonb_extract_path_text", 2, translate_part_as_text},
    {"?", 2, translate_has},
    {"?|", 2, translate_has_some, EXPR_OR},
    {"?&", 2, translate_has_some, EXPR_AND},
    {"@>", 2, translate_contains, 1},
    {"<@", 2, translate_contains, 0},
    {"jsonb_typeof", 1, translate_type_name},
    {"jsonb_array_length", 1, translate_array_length},
    {"bool", 1, translate_cast},
    {"int2", 1, translate_cast},
    {"int4", 1, translate_cast},
    {"int8", 1, translate_cast},
    {"numeric", 1, translate_cast},
    {"float8", 1, translate_cast},
    {0},
};
