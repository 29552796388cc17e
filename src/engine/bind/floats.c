/* Float arithmetic and conversions, raising where PostgreSQL reports overflow or underflow. */
#include "engine/bind/operators.h"

#include <float.h>

static Node *size_of(Binder *binder, Node *bits)
{
    return node_ranged(&binder->graph, OP_AND, bits, node_literal(&binder->graph, I64_MAX), NULL, 0, I64_MAX);
}

static Node *is_zero(Binder *binder, Node *bits)
{
    return node_equal(&binder->graph, size_of(binder, bits), binder->no);
}

static Node *is_infinite(Binder *binder, Node *bits)
{
    return node_equal(&binder->graph, size_of(binder, bits), node_literal(&binder->graph, FLOAT_INFINITY));
}

static Node *is_nan(Binder *binder, Node *bits)
{
    return node_less(&binder->graph, node_literal(&binder->graph, FLOAT_INFINITY), size_of(binder, bits));
}

Node *float_is_finite(Binder *binder, Node *bits)
{
    return node_less(&binder->graph, size_of(binder, bits), node_literal(&binder->graph, FLOAT_INFINITY));
}

static Node *unary(Binder *binder, Op op, Node *a)
{
    return node_op(&binder->graph, op, a, NULL, NULL);
}

Node *float_to_single(Binder *binder, Node *bits)
{
    Graph *graph = &binder->graph;
    Node *single = unary(binder, OP_FLOAT_TO_SINGLE, bits);
    binder_raise(binder, node_and_not(graph, is_infinite(binder, single), is_infinite(binder, bits)));
    binder_raise(binder, node_and_not(graph, is_zero(binder, single), is_zero(binder, bits)));
    return single;
}

/* A double has over twice a float4's digits, so rounding to one and then the other equals rounding once. */
static Node *arithmetic(Binder *binder, Op op, ValueType type, Node *a, Node *b)
{
    Graph *graph = &binder->graph;
    Node *result = node_op(graph, op, a, b, NULL);
    if (type == TYPE_FLOAT4)
        result = unary(binder, OP_FLOAT_TO_SINGLE, result);

    Node *had_infinity = node_or(graph, is_infinite(binder, a), is_infinite(binder, b));
    binder_raise(binder, node_and_not(graph, is_infinite(binder, result), had_infinity));
    if (op == OP_FLOAT_MUL || op == OP_FLOAT_DIV) {
        Node *b_explains = op == OP_FLOAT_MUL ? is_zero(binder, b) : is_infinite(binder, b);
        binder_raise(binder, node_and_not(graph, is_zero(binder, result),
                                          node_or(graph, is_zero(binder, a), b_explains)));
    }
    if (op == OP_FLOAT_DIV)
        binder_raise(binder, node_and_not(graph, is_zero(binder, b), is_nan(binder, a)));
    return result;
}

/* PostgreSQL gets every row whose operands or result are out of the ordinary. */
static Node *math(Binder *binder, i64 flags, Node *a, Node *b)
{
    Graph *graph = &binder->graph;
    MathFunction function = flags & ~MATH_MAY_DIFFER;
    Node *result = node_op(graph, OP_MATH, a, b ? b : a, node_literal(graph, function));
    Node *is_tiny = node_less(graph, size_of(binder, result), node_literal(graph, as_bits(DBL_MIN)));
    if (function != MATH_EXP && function != MATH_POWER)
        is_tiny = node_and_not(graph, is_tiny, is_zero(binder, result));
    else if (function == MATH_POWER)
        is_tiny = node_and_not(graph, is_tiny, is_zero(binder, a));
    Node *is_plain = node_and(graph, float_is_finite(binder, a), float_is_finite(binder, b ? b : a));
    is_plain = node_and_not(graph, node_and(graph, is_plain, float_is_finite(binder, result)), is_tiny);
    bool differs = binder->query->device->has_own_math && !(flags & MATH_MAY_DIFFER);
    binder_raise(binder, differs ? binder->yes : node_not(graph, is_plain));
    return result;
}

static Node *float_value(Binder *binder, const ProgramExpr *expr, Node *a, Node *b)
{
    static const Op ops[EXPR_KIND_COUNT] = {
        [EXPR_ADD] = OP_FLOAT_ADD,     [EXPR_SUB] = OP_FLOAT_SUB,     [EXPR_MUL] = OP_FLOAT_MUL,
        [EXPR_DIV] = OP_FLOAT_DIV,     [EXPR_ROUND] = OP_FLOAT_ROUND, [EXPR_TRUNC] = OP_FLOAT_TRUNC,
        [EXPR_FLOOR] = OP_FLOAT_FLOOR, [EXPR_CEIL] = OP_FLOAT_CEIL};
    Graph *graph = &binder->graph;
    switch (expr->kind) {
    case EXPR_ADD ... EXPR_DIV:
        return expr->value ? node_op(graph, ops[expr->kind], a, b, NULL)
                           : arithmetic(binder, ops[expr->kind], expr->type, a, b);
    case EXPR_MATH:
        return math(binder, expr->value, a, b);
    case EXPR_NEG:
        return node_op(graph, OP_XOR, a, node_literal(graph, FLOAT_SIGN), NULL);
    case EXPR_ABS:
        return size_of(binder, a);
    case EXPR_SQRT:
        binder_raise(binder,
                     node_less(graph, unary(binder, OP_FLOAT_ORDER, a), node_literal(graph, float_order(0))));
        return unary(binder, OP_FLOAT_SQRT, a);
    default:
        return unary(binder, ops[expr->kind], a);
    }
}

SqlValue bind_float(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    return sql_plain(binder, expr->type, float_value(binder, expr, args[0].value, args[1].value));
}

static Node *to_integer(Binder *binder, Node *bits)
{
    Node *whole = unary(binder, OP_FLOAT_ROUND, bits);
    binder_raise(binder, node_outside(&binder->graph, unary(binder, OP_FLOAT_ORDER, whole),
                                      float_order(as_bits(-0x1p63)), float_order(as_bits(0x1p63)) - 1));
    return unary(binder, OP_FLOAT_TO_INTEGER, whole);
}

static Node *from_exact(Binder *binder, ValueType type, const SqlValue *from)
{
    Graph *graph = &binder->graph;
    bool rounds_once = type == TYPE_FLOAT8 || node_fits_32(from->value);
    if (from->scale == 0 && !from->value->wide && rounds_once) {
        Node *bits = unary(binder, OP_INTEGER_TO_FLOAT, from->value);
        return type == TYPE_FLOAT4 ? unary(binder, OP_FLOAT_TO_SINGLE, bits) : bits;
    }
    Node *bits = node_op(graph, OP_DECIMAL_TO_FLOAT, from->value, node_literal(graph, from->scale),
                         node_literal(graph, type == TYPE_FLOAT4));
    if (type == TYPE_FLOAT4 && from->scale == MAX_SCALE)
        binder_raise(binder, binder->yes); /* it may be too small for a normal float4 */
    return bits;
}

SqlValue bind_conversion(Binder *binder, ValueType type, const SqlValue *from)
{
    if (from->type == type)
        return *from;
    Node *value = type == TYPE_EXACT         ? to_integer(binder, from->value)
                  : from->type == TYPE_EXACT ? from_exact(binder, type, from)
                  : type == TYPE_FLOAT4      ? float_to_single(binder, from->value)
                                             : from->value;
    return sql_plain(binder, type, value);
}
