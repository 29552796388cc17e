/* Integer and numeric arithmetic. */
#include <float.h>

#include "engine/bind/operators.h"
#include "engine/bind/unify.h"

/*
 * A quotient's scale depends on its size, and each decimal place kept takes a digit from its range. It gets
 * more places than the usual only while it has few enough digits in all to be summed.
 */
#define USUAL_QUOTIENT_SCALE 24
#define SUMMABLE_DIGITS 30

/* Holds all 15 digits of a float down to a millionth. */
#define FLOAT_SCALE 20

/* Past the digits that the engine holds, every row fails. */
static Node *ten_to(Binder *binder, i64 exponent)
{
    binder_raise(binder, exponent < MAX_SCALE ? binder->no : binder->yes);
    return node_literal(&binder->graph, power_of_ten(MIN(exponent, MAX_SCALE - 1)));
}

static SqlValue exact(Binder *binder, Node *digits, i64 scale, Node *display)
{
    if (scale >= MAX_SCALE) {
        binder_raise(binder, binder->yes);
        return sql_plain(binder, TYPE_EXACT, binder->no);
    }
    SqlValue sql = sql_plain(binder, TYPE_EXACT, binder_fit(binder, digits, -EXACT_LIMIT, EXACT_LIMIT));
    sql.scale = (u8)scale;
    sql.display = display;
    return sql;
}

static Node *divisor(Binder *binder, Node *value)
{
    Node *zero = node_equal(&binder->graph, value, binder->no);
    binder_raise(binder, zero);
    if (value->min >= 0)
        return node_greatest(&binder->graph, value, binder->yes);
    return node_select(&binder->graph, zero, binder->yes, value);
}

/* The most decimal places that any quotient of these ranges has. */
static i64 largest_quotient_scale(const SqlValue *a, const SqlValue *b)
{
    i128 smallest = MAX(MAX(a->value->min, -a->value->max), 1);
    i128 largest = MAX(b->value->max, -b->value->min);
    i32 top = MIN(leading_digit(smallest, a->scale).weight, 0); /* zero's weight is 0 */
    i64 places = 16 - 4 * (top - leading_digit(largest, b->scale).weight - 1);
    i64 bits = (i64)wide_bits_for(MAX(a->value->max, -a->value->min)) + 1 -
               wide_bits_for(MAX(MAX(b->value->min, -b->value->max), 1));
    i64 whole_digits = bits * 3 / 10 + 1 - a->scale + b->scale;
    i64 room = MIN(MAX(SUMMABLE_DIGITS - whole_digits, USUAL_QUOTIENT_SCALE), MAX_SCALE - 2);
    return MAX(MIN(places, room), MAX(a->scale, b->scale));
}

/* A constant such as 2 or 100 divides without rounding, given a few more places. Returns how many, or -1. */
static i64 places_to_divide_evenly(const SqlValue *divisor)
{
    for (i64 places = 0; node_is_constant(divisor->value) && divisor->value->min > 0 && places < 10; places++)
        if (power_of_ten(places) % divisor->value->min == 0)
            return places;
    return -1;
}

static SqlValue divide(Binder *binder, const SqlValue *a, const SqlValue *b)
{
    Graph *graph = &binder->graph;
    i64 scale = largest_quotient_scale(a, b);
    Node *bottom = divisor(binder, b->value);
    Node *places = node_ranged(graph, OP_QUOTIENT_SCALE, a->value, bottom,
                               node_literal(graph, a->scale << 8 | b->scale), -200, 200);
    places = binder_fit(binder, node_greatest(graph, places, node_greatest(graph, a->display, b->display)), 0,
                        scale);

    i64 more = places_to_divide_evenly(b), shift = scale + b->scale - a->scale;
    i64 fewest = quotient_scale(MAX(a->value->max, -a->value->min), a->scale, b->value->max, b->scale);
    if (more >= 0 && shift < MAX_SCALE && MIN(fewest, scale) >= a->scale - b->scale + more)
        return exact(binder,
                     node_mul(graph, a->value, node_constant(graph, power_of_ten(shift) / b->value->min)),
                     scale, places);

    Node *exponent = node_add(graph, places, node_literal(graph, b->scale - a->scale));
    Node *quotient = node_ranged(graph, OP_ROUNDED_QUOTIENT, a->value, bottom, exponent, -I128_MAX, I128_MAX);
    Node *padding = node_ranged(graph, OP_POWER_OF_TEN, node_sub(graph, node_literal(graph, scale), places),
                                NULL, NULL, 1, ten_to(binder, scale)->min);
    return exact(binder, node_mul(graph, binder_fit(binder, quotient, -EXACT_LIMIT, EXACT_LIMIT), padding),
                 scale, places);
}

static Node *drop_digits(Binder *binder, ExprKind kind, Node *value, Node *unit)
{
    Graph *graph = &binder->graph;
    Node *half = node_div(graph, unit, node_literal(graph, 2));
    Node *negative_half = node_sub(graph, binder->no, half);
    switch (kind) {
    case EXPR_ROUND:
        value = node_add(graph, value,
                         node_select(graph, node_less(graph, value, binder->no), negative_half, half));
        return node_div(graph, value, unit);
    case EXPR_FLOOR:
        return node_floor_div(graph, value, unit);
    case EXPR_CEIL:
        return node_floor_div(graph, node_add(graph, value, node_sub(graph, unit, binder->yes)), unit);
    default:
        return node_div(graph, value, unit);
    }
}

static SqlValue round_to(Binder *binder, ExprKind kind, const SqlValue *a, const Node *digits)
{
    Graph *graph = &binder->graph;
    if (!node_is_constant(digits) || magnitude(digits->min) > MAX_SCALE)
        return exact(binder, binder->no, MAX_SCALE, binder->no);
    i64 places = (i64)digits->min, scale = MAX(places, 0);
    Node *value =
        places < a->scale ? drop_digits(binder, kind, a->value, ten_to(binder, a->scale - places)) : a->value;
    value = node_mul(graph, value, ten_to(binder, scale - MIN(places, a->scale)));
    return exact(binder, value, scale, node_literal(graph, scale));
}

/*
 * numeric rounds the quotient first. That cannot move it onto or past a boundary of the second rounding while
 * the divisor is short beside the quotient's places, and then one integer division does both.
 */
SqlValue bind_rounded_quotient(Binder *binder, ExprKind kind, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    const SqlValue *a = &args[0], *b = &args[1];
    i64 places = (i64)MIN(args[2].value->max, MAX_SCALE), shift = places + b->scale - a->scale;
    i64 spare =
        quotient_scale(MAX(a->value->max, -a->value->min), a->scale, MAX(b->value->min, 1), b->scale) -
        places;
    if (node_is_constant(args[2].value) && args[2].value->min >= 0 && b->value->min >= 0 &&
        magnitude(shift) < MAX_SCALE && spare > 0) {
        Node *top = node_mul(graph, a->value, ten_to(binder, MAX(shift, 0)));
        Node *bottom = node_mul(graph, divisor(binder, b->value), ten_to(binder, MAX(-shift, 0)));
        if (bottom->max < power_of_ten(MIN(spare, MAX_SCALE - 2)) &&
            MAX(top->max, -top->min) <= EXACT_LIMIT / 2)
            return exact(binder, drop_digits(binder, kind, top, bottom), places, node_literal(graph, places));
    }
    SqlValue quotient = divide(binder, a, b);
    return round_to(binder, kind, &quotient, args[2].value);
}

SqlValue bind_float_as_decimal(Binder *binder, const SqlValue *from)
{
    Graph *graph = &binder->graph;
    Node *both = node_ranged(graph, OP_FLOAT_TO_DECIMAL, from->value,
                             node_literal(graph, from->type == TYPE_FLOAT4 ? FLT_DIG : DBL_DIG), NULL,
                             -(1LL << 56), 1LL << 56);
    Node *digits =
        node_ranged(graph, OP_SHIFT_RIGHT, both, node_literal(graph, 6), NULL, -(1LL << 50), 1LL << 50);
    Node *biased = node_ranged(graph, OP_AND, both, node_literal(graph, 63), NULL, 0, 63);
    Node *places = binder_fit(binder, node_sub(graph, biased, node_literal(graph, PLACES_BIAS)), -PLACES_BIAS,
                              FLOAT_SCALE);
    Node *padding =
        node_ranged(graph, OP_POWER_OF_TEN, node_sub(graph, node_literal(graph, FLOAT_SCALE), places), NULL,
                    NULL, 1, power_of_ten(FLOAT_SCALE + PLACES_BIAS));
    return exact(binder, node_mul(graph, digits, padding), FLOAT_SCALE,
                 node_greatest(graph, places, binder->no));
}

static SqlValue square_root(Binder *binder, const SqlValue *a)
{
    Graph *graph = &binder->graph;
    Node *value = binder_fit(binder, a->value, 0, EXACT_LIMIT);
    Node *hidden = node_sub(graph, node_literal(graph, a->scale), a->display);
    Node *root =
        node_ranged(graph, OP_ROUNDED_ROOT, value, node_sub(graph, a->display, hidden), NULL, 0, I128_MAX);
    Node *padding = node_ranged(graph, OP_POWER_OF_TEN, hidden, NULL, NULL, 1, power_of_ten(a->scale));
    root = node_mul(graph, binder_fit(binder, root, 0, EXACT_LIMIT), padding);
    return exact(binder, binder_fit(binder, root, 0, MAX(value->max, power_of_ten(a->scale))), a->scale,
                 a->display);
}

static SqlValue at_common_scale(Binder *binder, ExprKind kind, SqlValue *args)
{
    Graph *graph = &binder->graph;
    sql_unify(binder, args, 2);
    Node *a = args[0].value, *b = args[1].value;
    if (kind == EXPR_QUOTIENT)
        return exact(binder, node_div(graph, a, divisor(binder, b)), 0, binder->no);
    Node *value = kind == EXPR_ADD   ? node_add(graph, a, b)
                  : kind == EXPR_SUB ? node_sub(graph, a, b)
                                     : node_mod(graph, a, divisor(binder, b));
    return exact(binder, value, args->scale, node_greatest(graph, args[0].display, args[1].display));
}

SqlValue bind_exact(Binder *binder, const ProgramExpr *expr, SqlValue *args)
{
    Graph *graph = &binder->graph;
    const SqlValue *a = &args[0], *b = &args[1];
    switch (expr->kind) {
    case EXPR_MUL:
        return exact(binder, node_mul(graph, a->value, b->value), a->scale + b->scale,
                     node_add(graph, a->display, b->display));
    case EXPR_DIV:
        return divide(binder, a, b);
    case EXPR_SQRT:
        return square_root(binder, a);
    case EXPR_TRIM_SCALE:
        return exact(
            binder, a->value, a->scale,
            node_ranged(graph, OP_TRIMMED_SCALE, a->value, node_literal(graph, a->scale), NULL, 0, a->scale));
    case EXPR_NEG:
        return exact(binder, node_sub(graph, binder->no, a->value), a->scale, a->display);
    case EXPR_ABS:
        return exact(binder, node_abs(graph, a->value), a->scale, a->display);
    case EXPR_ROUND:
    case EXPR_TRUNC:
    case EXPR_FLOOR:
    case EXPR_CEIL:
        return round_to(binder, expr->kind, a, expr->args.count > 1 ? b->value : binder->no);
    default:
        return at_common_scale(binder, expr->kind, args);
    }
}
