#include "engine/bind/long_exact.h"

#include "engine/ir/long_nodes.h"

/* Bounds on an operation's result, and on all that it goes through. */
typedef struct LongPlan {
    i64 scale;
    i64 digits;
    i64 working_digits;
} LongPlan;

static i64 whole_digits(const SqlValue *sql)
{
    return (i64)sql_digits(sql) - sql->scale;
}

/* The least dividend is one in its last place, and so is the least divisor. */
static LongPlan plan_division(const SqlValue *a, const SqlValue *b)
{
    i64 weights = (a->scale + 3) / 4 + MAX(whole_digits(b) - 1, 0) / 4;
    i64 scale = MAX(20 + 4 * weights, MAX(a->scale, b->scale));
    i64 digits = MAX(whole_digits(a) + b->scale + 1, 0) + scale;
    return (LongPlan){scale, digits, MAX(digits, sql_digits(b)) + MAX(a->scale - b->scale, 0)};
}

static i64 places_of(const ProgramExpr *expr, const SqlValue *args)
{
    if (expr->args.count == 1)
        return 0;
    const Node *places = args[1].value;
    return node_is_constant(places) && magnitude(places->min) < MAX_LONG_DIGITS ? (i64)places->min
                                                                                : MAX_LONG_DIGITS + 1;
}

static LongPlan plan_of(const ProgramExpr *expr, const SqlValue *args)
{
    const SqlValue *a = &args[0], *b = &args[expr->args.count - 1];
    LongPlan plan = {MAX(a->scale, b->scale)};
    switch (expr->kind) {
    case EXPR_DIV:
        return plan_division(a, b);
    case EXPR_MUL:
        plan = (LongPlan){a->scale + b->scale, sql_digits(a) + sql_digits(b)};
        break;
    case EXPR_ROUND ... EXPR_CEIL: {
        i64 places = places_of(expr, args);
        plan.scale = MAX(places, 0);
        plan.digits = MAX(whole_digits(a), -MIN(places, 0)) + 1 + plan.scale;
        plan.working_digits = a->scale - places + 1;
        break;
    }
    default:
        plan.digits = MAX(whole_digits(a), whole_digits(b)) + plan.scale + (expr->kind <= EXPR_SUB);
    }
    plan.working_digits = MAX(plan.working_digits, MAX(plan.digits, plan.scale + 1));
    return plan;
}

bool is_long_arithmetic(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    ExprKind kind = expr->kind;
    bool is_known = (kind >= EXPR_ADD && kind <= EXPR_ABS) || kind == EXPR_QUOTIENT || kind == EXPR_MOD ||
                    (kind >= EXPR_ROUND && kind <= EXPR_CEIL);
    if (!is_known || expr->type != TYPE_EXACT)
        return false;
    i64 digits = plan_of(expr, args).working_digits;
    if (args[0].long_digits || args[expr->args.count - 1].long_digits)
        return digits <= MAX_LONG_DIGITS;
    return binder_needs_long(binder, (u32)digits);
}

static Node *at_scale(Binder *binder, const SqlValue *sql, i64 scale)
{
    return sql_long(binder, *sql, (u32)scale, (u32)(sql_digits(sql) + scale - sql->scale)).value;
}

static Node *sign_of(Graph *graph, Node *value)
{
    return long_node_order(graph, value, empty_text_node(graph));
}

static Node *divisor(Binder *binder, Node *value)
{
    binder_raise(binder, node_equal(&binder->graph, sign_of(&binder->graph, value), binder->no));
    return value;
}

static void divide(Binder *binder, const SqlValue *a, const SqlValue *b, LongPlan plan, SqlValue *result)
{
    Graph *graph = &binder->graph;
    Node *top = at_scale(binder, a, a->scale);
    i64 shift = MAX(a->scale - b->scale, 0);
    Node *bottom = divisor(binder, at_scale(binder, b, b->scale + shift));
    Node *places = node_ranged(graph, OP_LONG_QUOTIENT_SCALE, top, bottom,
                               node_literal(graph, a->scale << 8 | (b->scale + shift)), -1000, 1000);
    result->display = binder_fit(
        binder, node_greatest(graph, places, node_greatest(graph, a->display, b->display)), 0, plan.scale);
    top = long_node_scaled(graph, top,
                           node_add(graph, result->display, node_literal(graph, b->scale + shift - a->scale)),
                           (u32)plan.working_digits);
    result->value =
        long_node_scaled(graph, long_node_div(graph, top, bottom, ROUND_HALF_AWAY, (u32)plan.digits),
                         node_sub(graph, node_literal(graph, plan.scale), result->display), (u32)plan.digits);
}

static Node *round_to(Binder *binder, const ProgramExpr *expr, const SqlValue *args, LongPlan plan)
{
    static const Rounding roundings[] = {ROUND_HALF_AWAY, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP};
    Graph *graph = &binder->graph;
    i64 kept = MIN(places_of(expr, args), args->scale);
    Node *value = at_scale(binder, args, args->scale);
    if (kept < args->scale)
        value = long_node_div(graph, value, long_node_power_of_ten(graph, (u32)(args->scale - kept)),
                              roundings[expr->kind - EXPR_ROUND], (u32)plan.digits);
    return long_node_scaled(graph, value, node_literal(graph, plan.scale - kept), (u32)plan.digits);
}

static Node *at_common_scale(Binder *binder, const ProgramExpr *expr, const SqlValue *args, LongPlan plan)
{
    Graph *graph = &binder->graph;
    u32 digits = (u32)plan.digits;
    Node *a = at_scale(binder, args, plan.scale),
         *b = at_scale(binder, &args[expr->args.count - 1], plan.scale);
    if (expr->kind <= EXPR_SUB)
        return (expr->kind == EXPR_ADD ? long_node_add : long_node_sub)(graph, a, b, digits);
    if (expr->kind <= EXPR_ABS) {
        Node *negated = long_node_sub(graph, empty_text_node(graph), a, digits);
        return expr->kind == EXPR_NEG
                   ? negated
                   : node_select(graph, node_less(graph, sign_of(graph, a), binder->no), negated, a);
    }
    Node *quotient = long_node_div(graph, a, divisor(binder, b), ROUND_TO_ZERO, digits);
    return expr->kind == EXPR_QUOTIENT
               ? quotient
               : long_node_sub(graph, a, long_node_mul(graph, quotient, b, digits), digits);
}

SqlValue bind_long_arithmetic(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    const SqlValue *a = &args[0], *b = &args[expr->args.count - 1];
    LongPlan plan = plan_of(expr, args);
    plan.digits = MAX(plan.digits, 1);
    SqlValue result = sql_plain(binder, TYPE_EXACT, NULL);
    result.long_digits = (u8)plan.digits;
    result.scale = expr->kind == EXPR_QUOTIENT ? 0 : (u8)plan.scale;
    if (expr->kind == EXPR_DIV) {
        divide(binder, a, b, plan, &result);
    } else if (expr->kind == EXPR_MUL) {
        result.value = long_node_mul(graph, at_scale(binder, a, a->scale), at_scale(binder, b, b->scale),
                                     result.long_digits);
        result.display = node_add(graph, a->display, b->display);
    } else if (expr->kind >= EXPR_ROUND) {
        result.value = round_to(binder, expr, args, plan);
        result.display = node_literal(graph, plan.scale);
    } else {
        result.value = at_common_scale(binder, expr, args, plan);
        result.display =
            expr->kind == EXPR_QUOTIENT ? binder->no : node_greatest(graph, a->display, b->display);
    }
    return MAX(plan.digits, plan.scale) < MAX_SCALE ? sql_short(binder, result) : result;
}
