/* Comparisons: the six operators, IN lists, rows, GREATEST and LEAST. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/expr/calendar.h"

#define MAX_UNROLLED_ELEMENTS 32

static const ExprKind mirrored[] = {[EXPR_EQ] = EXPR_EQ, [EXPR_NE] = EXPR_NE, [EXPR_LT] = EXPR_GT,
                                    [EXPR_LE] = EXPR_GE, [EXPR_GT] = EXPR_LT, [EXPR_GE] = EXPR_LE};

int comparison_of(const Call *call)
{
    for (const CallRule *rule = comparison_rules; rule->name; rule++)
        if (call_is(call, rule->name, rule->count))
            return rule->variant;
    return NONE;
}

static i32 text_form(ProgramBuilder *builder, i32 value, TypeKind kind, Oid collation, bool ordered)
{
    if (ordered ? !collation_orders_bytes(collation) : !collation_equates_bytes(collation))
        return builder_refuse(builder, "the collation does not compare text by its bytes");
    return kind == KIND_BPCHAR ? emit_unary(builder, EXPR_RTRIM, value) : value;
}

i32 comparison_form(ProgramBuilder *builder, i32 value, Oid type, Oid other, Oid collation, bool ordered)
{
    TypeKind kind = type_kind(type);
    TypeKind other_kind = type_kind(other);
    if (kind_is_moment(kind) && kind_is_moment(other_kind))
        return moment_convert(builder, value, kind, Max(kind, other_kind));
    if (kind != other_kind || kind == KIND_OPAQUE || kind == KIND_INTERVAL ||
        (kind == KIND_UNORDERED && ordered))
        return builder_refuse(builder, "comparing values of type %s is not supported", format_type_be(type));
    if (kind == KIND_TEXT || kind == KIND_BPCHAR)
        return text_form(builder, value, kind, collation, ordered);
    return kind == KIND_FLOAT && type != other ? emit_convert(builder, value, TYPE_FLOAT8) : value;
}

static bool is_ordering(ExprKind comparison)
{
    return comparison != EXPR_EQ && comparison != EXPR_NE;
}

/* The date that a timestamp bound amounts to, where a date on the left is compared with it. */
static Node *date_bound(Node *timestamp, ExprKind comparison)
{
    Node *day = CALL(F_DATE_TIMESTAMP, timestamp);
    if (comparison == EXPR_LE || comparison == EXPR_GT)
        return day;
    return CALL(F_DATE_PLI, day, CALL(F_INT4_BOOL, CALL(F_DATE_LT_TIMESTAMP, day, timestamp)));
}

/*
 * Where a constant is compared with a value of another type, converts the constant, in the backend, so that
 * the engine can compare a column's codes as they are. Returns NULL if it cannot.
 */
static Node *adapt_constant(const Call *call, int side, ExprKind comparison)
{
    Node *constant = call->args[side];
    TypeKind kind = call->kinds[side];
    TypeKind other = call->kinds[1 - side];
    if (kind == KIND_TIMESTAMP && other == KIND_DATE && is_ordering(comparison))
        return date_bound(constant, side == 1 ? comparison : mirrored[comparison]);
    if (kind == KIND_DATE && other != KIND_DATE)
        return CALL(other == KIND_TIMESTAMP ? F_TIMESTAMP_DATE : F_TIMESTAMPTZ_DATE, constant);
    if (kind == KIND_TIMESTAMP && other == KIND_TIMESTAMPTZ)
        return CALL(F_TIMESTAMPTZ_TIMESTAMP, constant);
    return call->types[side] == FLOAT4OID && call->types[1 - side] == FLOAT8OID
               ? CALL(F_FLOAT8_FLOAT4, constant)
               : NULL;
}

/* Whether segments have bounds that the comparison respects. */
static bool compares_as_stored(const Call *call, int column, ExprKind comparison)
{
    TypeKind kind = call->kinds[column];
    Oid type = getBaseType(call->types[column]);
    if (kind == KIND_TEXT)
        return call->kinds[1 - column] == KIND_TEXT &&
               (is_ordering(comparison) ? collation_orders_bytes(call->collation)
                                        : collation_equates_bytes(call->collation));
    return kind_is_number(kind) || kind_is_moment(kind) || kind == KIND_TIME || type == UUIDOID ||
           type == BYTEAOID;
}

bool expr_as_bound(Node *condition, ColumnBound *bound)
{
    Call call;
    if (!call_from_node(condition, &call) || comparison_of(&call) == NONE || comparison_of(&call) == EXPR_NE)
        return false;
    ExprKind comparison = comparison_of(&call);
    int side = IsA(strip_relabel(call.args[0]), Var) ? 1 : 0;
    Node *column = strip_relabel(call.args[1 - side]);
    Node *value = call.args[side];
    TypeKind kind = call.kinds[1 - side];
    if (!IsA(column, Var) || ((Var *)column)->varattno <= 0 || expr_kind(column) != kind ||
        !compares_as_stored(&call, 1 - side, comparison) || !(IsA(value, Param) || expr_is_contained(value)))
        return false;
    if (call.types[0] != call.types[1] && kind != KIND_INTEGER && kind != KIND_TEXT)
        value =
            IsA(value, Param) && !expr_is_contained(value) ? NULL : adapt_constant(&call, side, comparison);
    *bound = (ColumnBound){(Var *)column, side == 1 ? comparison : mirrored[comparison], value};
    return value != NULL;
}

static i32 translate_comparison(Translator *translator, const Call *original, int comparison)
{
    ProgramBuilder *builder = translator->builder;
    Call call = *original;
    i32 sides[2];
    for (int side = 0; side < 2; side++) {
        if (call.types[0] == call.types[1] || !expr_is_constant(translator, call.args[side]))
            continue;
        Node *adapted = adapt_constant(&call, side, comparison);
        if (adapted) {
            call.args[side] = adapted;
            call.types[side] = call.types[1 - side];
        }
    }
    for (int side = 0; side < 2; side++)
        sides[side] = call.kinds[0] == KIND_INTERVAL
                          ? interval_length(translator, call.args[side])
                          : comparison_form(builder, call_argument(translator, &call, side), call.types[side],
                                            call.types[1 - side], call.collation, is_ordering(comparison));
    return emit_binary(builder, comparison, sides[0], sides[1]);
}

const CallRule comparison_rules[] = {
    {"=", 2, translate_comparison, EXPR_EQ},
    {"<>", 2, translate_comparison, EXPR_NE},
    {"<", 2, translate_comparison, EXPR_LT},
    {"<=", 2, translate_comparison, EXPR_LE},
    {">", 2, translate_comparison, EXPR_GT},
    {">=", 2, translate_comparison, EXPR_GE},
    {0},
};

static i32 translate_in(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    i32 value = comparison_form(builder, call_argument(translator, call, 0), call->types[0], call->types[1],
                                call->collation, false);
    i32 list = builder_add_param(builder, call->args[1],
                                 call->kinds[1] == KIND_BPCHAR ? PARAM_FORM_TRIMMED_ARRAY : PARAM_FORM_ARRAY);
    return emit(builder, EXPR_IN, TYPE_BOOL, &value, 1, list);
}

/* Any other operator over a short constant array is applied to each element. */
static i32 translate_unrolled(Translator *translator, Call call, bool any)
{
    Datum datum;
    if (!constant_datum(call.args[1], &datum) || expr_is_leaf(translator, call.args[1]))
        return NONE;
    ArrayType *array = DatumGetArrayTypeP(datum);
    int16 length;
    bool by_value;
    char alignment;
    Datum *elements;
    bool *nulls;
    int count;
    get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
    deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls, &count);
    if (count == 0 || count > MAX_UNROLLED_ELEMENTS)
        return NONE;

    i32 tests[MAX_UNROLLED_ELEMENTS];
    for (int i = 0; i < count; i++) {
        call.args[1] = (Node *)makeConst(ARR_ELEMTYPE(array), -1, get_typcollation(ARR_ELEMTYPE(array)),
                                         length, elements[i], nulls[i], by_value);
        tests[i] = translate_call(translator, &call);
    }
    return emit(translator->builder, any ? EXPR_OR : EXPR_AND, TYPE_BOOL, tests, count, 0);
}

i32 translate_array_comparison(Translator *translator, const ScalarArrayOpExpr *expr)
{
    Call call;
    if (!call_from_operator(expr->opno, expr->inputcollid, linitial(expr->args), lsecond(expr->args), &call))
        return NONE;
    if (comparison_of(&call) != (expr->useOr ? EXPR_EQ : EXPR_NE) || call.kinds[0] != call.kinds[1])
        return translate_unrolled(translator, call, expr->useOr);
    i32 found = (expr_is_constant(translator, call.args[1]) ? translate_in
                                                            : translate_array_search)(translator, &call);
    return expr->useOr ? found : emit_unary(translator->builder, EXPR_NOT, found);
}

/* The first pair that is not equal decides, or else the last. */
i32 translate_row_comparison(Translator *translator, const RowCompareExpr *expr)
{
    ProgramBuilder *builder = translator->builder;
    i32 result = NONE;
    for (int i = list_length(expr->opnos) - 1; i >= 0; i--) {
        Call call;
        if (!call_from_operator(list_nth_oid(expr->opnos, i), list_nth_oid(expr->inputcollids, i),
                                list_nth(expr->largs, i), list_nth(expr->rargs, i), &call) ||
            comparison_of(&call) == NONE)
            return NONE;
        i32 own = translate_comparison(translator, &call, comparison_of(&call));
        result = i == list_length(expr->opnos) - 1
                     ? own
                     : emit_if(builder, translate_comparison(translator, &call, EXPR_EQ), result, own);
    }
    return result;
}

/* NULLs are ignored, and the first of equal values wins. */
i32 translate_min_max(Translator *translator, const MinMaxExpr *expr)
{
    ProgramBuilder *builder = translator->builder;
    Oid type = expr->minmaxtype;
    i32 best = translate_expr(translator, linitial(expr->args));
    for (int i = 1; i < list_length(expr->args) && best != NONE; i++) {
        i32 next = translate_expr(translator, list_nth(expr->args, i));
        i32 better = emit_binary(builder, expr->op == IS_GREATEST ? EXPR_GT : EXPR_LT,
                                 comparison_form(builder, next, type, type, expr->inputcollid, true),
                                 comparison_form(builder, best, type, type, expr->inputcollid, true));
        i32 replace = emit_binary(builder, EXPR_OR, emit_unary(builder, EXPR_IS_NULL, best), better);
        best = emit_if(builder, replace, next, best);
    }
    return best;
}
