/* Arrays, read where they are stored. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "common/rules/datums.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/internal.h"

#define MAX_SOUGHT_ELEMENTS 32

/* An element is found by walking there, unless all have one size and none is NULL. */
#define MAX_WALKED_ELEMENTS 1000

#define DIMENSIONS_AT 0
#define DATA_OFFSET_AT 4

typedef struct ArrayOperand {
    i32 value;
    Oid element;
    int16 length;
    i64 layout;
} ArrayOperand;

static ArrayOperand array_operand(Translator *translator, Node *array)
{
    ArrayOperand operand = {NONE, get_base_element_type(exprType(array))};
    bool by_value;
    char alignment;
    if (!OidIsValid(operand.element) || get_typlen(exprType(array)) != -1 ||
        getBaseType(operand.element) == OIDOID || getBaseType(operand.element) == TIDOID)
        return operand;
    get_typlenbyvalalign(operand.element, &operand.length, &by_value, &alignment);
    operand.value = operand.length < -1 ? NONE : translate_expr(translator, array);
    operand.layout = 16 * Max(operand.length, 0) + (i64)att_align_nominal(1, alignment);
    translator->has_limits = translator->prefers_lookup = true;
    return operand;
}

static i32 header_word(ProgramBuilder *builder, i32 array, i64 offset)
{
    return emit(builder, EXPR_FIELD, TYPE_EXACT, (i32[]){array, emit_integer(builder, offset)}, 2,
                sizeof(int32));
}

static i32 count_of(ProgramBuilder *builder, i32 array)
{
    return emit(builder, EXPR_ARRAY_COUNT, TYPE_EXACT, &array, 1, 0);
}

static i32 element_at(Translator *translator, const ArrayOperand *array, i32 position)
{
    ProgramBuilder *builder = translator->builder;
    i32 bytes =
        emit(builder, EXPR_ARRAY_ELEMENT, TYPE_BYTES, (i32[]){array->value, position}, 2, array->layout);
    if (bytes == NONE || value_type_of(array->element) == TYPE_BYTES)
        return bytes;
    if (type_kind(array->element) == KIND_NUMERIC)
        return emit_binary(
            builder, EXPR_OR_ELSE, translate_number(translator, bytes, NUMERICOID, READ_STORED),
            emit_lookup(builder,
                        (Node *)makeRelabelType((Expr *)lookup_argument(0, BYTEAOID, -1, InvalidOid),
                                                NUMERICOID, -1, InvalidOid, COERCE_IMPLICIT_CAST),
                        list_make1_int(bytes)));
    return emit(builder, EXPR_FIELD, value_type_of(array->element), (i32[]){bytes, emit_integer(builder, 0)},
                2, array->length);
}

Node *make_array_item(Node *array, Node *position)
{
    return (Node *)makeFuncExpr(F_UNNEST_ANYARRAY, get_base_element_type(exprType(array)),
                                list_make2(array, position), exprCollation(array), InvalidOid,
                                COERCE_EXPLICIT_CALL);
}

bool is_array_item(const Node *node)
{
    return IsA(node, FuncExpr) && ((const FuncExpr *)node)->funcid == F_UNNEST_ANYARRAY &&
           !((const FuncExpr *)node)->funcretset;
}

i32 translate_array_item(Translator *translator, const FuncExpr *item)
{
    ProgramBuilder *builder = translator->builder;
    ArrayOperand array = array_operand(translator, linitial(item->args));
    i32 position = translate_expr(translator, lsecond(item->args));
    i32 is_near = emit_with(builder, EXPR_LT, position, MAX_WALKED_ELEMENTS);
    if (array.length > 0)
        is_near =
            emit_binary(builder, EXPR_OR, is_near,
                        emit_with(builder, EXPR_EQ, header_word(builder, array.value, DATA_OFFSET_AT), 0));
    return element_at(translator, &array,
                      emit_binary(builder, EXPR_REQUIRE, is_near,
                                  emit_if(builder, is_near, position, emit_integer(builder, 0))));
}

i32 translate_subscript(Translator *translator, const SubscriptingRef *reference)
{
    ProgramBuilder *builder = translator->builder;
    if (reference->refassgnexpr || reference->reflowerindexpr || list_length(reference->refupperindexpr) != 1)
        return NONE;
    Node *subscript = linitial(reference->refupperindexpr);
    i32 group = translate_match_element(translator, (Node *)reference->refexpr, subscript);
    ArrayOperand array =
        group == NONE ? array_operand(translator, (Node *)reference->refexpr) : (ArrayOperand){NONE};
    if (array.value == NONE)
        return group;
    i32 position = emit_binary(builder, EXPR_SUB, translate_expr(translator, subscript),
                               header_word(builder, array.value, ARRAY_LENGTHS_AT + sizeof(int32)));
    return emit_null_if(builder,
                        emit_with(builder, EXPR_NE, header_word(builder, array.value, DIMENSIONS_AT), 1),
                        element_at(translator, &array, position));
}

/* Are elements equal to values of `type` just when their bytes or codes are? */
static bool can_search(const ArrayOperand *array, Oid type, Oid collation)
{
    TypeKind kind = type_kind(type);
    if (array->value == NONE || kind != type_kind(array->element) || getBaseType(type) == OIDOID)
        return false;
    return kind != KIND_BOOL && kind != KIND_NUMERIC && kind != KIND_FLOAT && kind != KIND_BPCHAR &&
           !type_is_loose(type, collation);
}

static i32 search_is(ProgramBuilder *builder, const ArrayOperand *array, i32 sought, ArraySearch result)
{
    return emit_with(
        builder, EXPR_EQ,
        emit(builder, EXPR_ARRAY_SEARCH, TYPE_EXACT, (i32[]){array->value, sought}, 2, array->layout),
        result);
}

i32 translate_array_search(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    ArrayOperand array = array_operand(translator, call->args[1]);
    if (!can_search(&array, exprType(call->args[0]), call->collation))
        return NONE;
    i32 sought = call_argument(translator, call, 0), has = search_is(builder, &array, sought, ARRAY_HAS);
    /* PostgreSQL evaluates the value even for an empty array, which `has` does here. */
    return emit_binary(builder, EXPR_AND,
                       emit_null_if(builder, search_is(builder, &array, sought, ARRAY_HAS_NULL), has),
                       emit_with(builder, EXPR_GT, count_of(builder, array.value), 0));
}

/* Has the other operand all, or any, of the elements of the constant on that side? */
static i32 translate_holds(Translator *translator, const Call *call, int side, ExprKind connective)
{
    ProgramBuilder *builder = translator->builder;
    Datum datum;
    bool is_null;
    if (!constant_datum(call->args[side], &datum))
        return NONE;
    ArrayOperand array = array_operand(translator, call->args[1 - side]);
    if (!can_search(&array, array.element, call->collation))
        return NONE;
    i32 tests[MAX_SOUGHT_ELEMENTS];
    int count = 0;
    for (ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(datum), 0, NULL);
         array_iterate(iterator, &datum, &is_null); count++) {
        if (count == MAX_SOUGHT_ELEMENTS)
            return NONE;
        tests[count] = is_null
                           ? emit_bool(builder, false)
                           : search_is(builder, &array,
                                       emit_param(builder, make_constant(array.element, datum)), ARRAY_HAS);
    }
    return emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, array.value),
                        emit(builder, connective, TYPE_BOOL, tests, count, 0));
}

static i32 translate_contains(Translator *translator, const Call *call, int side)
{
    return translate_holds(translator, call, side, EXPR_AND);
}

static i32 translate_overlap(Translator *translator, const Call *call, int unused)
{
    return translate_holds(translator, call, IsA(call->args[1], Const), EXPR_OR);
}

static i32 translate_cardinality(Translator *translator, const Call *call, int unused)
{
    return count_of(translator->builder, call_argument(translator, call, 0));
}

static i32 translate_length(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 array = call_argument(translator, call, 0), dimension = call_argument(translator, call, 1);
    i32 offset = emit_with(builder, EXPR_ADD, emit_with(builder, EXPR_MUL, dimension, sizeof(int32)),
                           ARRAY_LENGTHS_AT - sizeof(int32));
    i32 is_absent =
        emit_binary(builder, EXPR_OR, emit_with(builder, EXPR_LT, dimension, 1),
                    emit_binary(builder, EXPR_GT, dimension, header_word(builder, array, DIMENSIONS_AT)));
    return emit_null_if(builder, is_absent,
                        emit(builder, EXPR_FIELD, TYPE_EXACT, (i32[]){array, offset}, 2, sizeof(int32)));
}

const CallRule array_rules[] = {
    {"@>", 2, translate_contains, 1},      {"<@", 2, translate_contains, 0},
    {"&&", 2, translate_overlap},          {"cardinality", 1, translate_cardinality},
    {"array_length", 2, translate_length}, {0},
};
