/* Interval arithmetic. The ordinary operators compute the ends, so that they round and raise as ever. */
#include "engine/approx/interval.h"
#include "engine/bind/operators.h"

/* numeric's quotients are good to 16 digits, which is better than this many bits. */
#define QUOTIENT_GOOD_BITS 50

/* How a result moves as an operand rises. Directions multiply as signs do. */
typedef enum Direction {
    FALLS = -1,
    UNKNOWN = 0,
    RISES = 1,
} Direction;

Node *outer_value(Binder *binder, ValueType type, Node *a, Node *b, bool greater)
{
    Graph *graph = &binder->graph;
    if (a == b)
        return a;
    if (!is_float(type))
        return greater ? node_greatest(graph, a, b) : node_least(graph, a, b);
    Node *less =
        node_less(graph, sql_key(binder, &(SqlValue){type, a}), sql_key(binder, &(SqlValue){type, b}));
    return node_select(graph, less, greater ? b : a, greater ? a : b);
}

/* As it is for every row. A double's bits have its sign. */
static Direction sign_of(const Interval *interval)
{
    return interval->low->min >= 0 ? RISES : interval->high->max <= 0 ? FALLS : UNKNOWN;
}

static Direction direction(const ProgramExpr *expr, const Interval *operands, i32 position)
{
    switch (expr->kind) {
    case EXPR_NEG:
        return FALLS;
    case EXPR_SUB:
        return position ? FALLS : RISES;
    case EXPR_MUL:
        return sign_of(&operands[!position]);
    case EXPR_DIV:
    case EXPR_QUOTIENT:
        return position ? -sign_of(&operands[0]) : sign_of(&operands[1]);
    default:
        return RISES;
    }
}

/* Bit i of `corner` picks the high end of operand i. */
static Interval at_corner(Binder *binder, const ProgramExpr *expr, const Interval *operands, u32 corner)
{
    SqlValue args[3] = {0};
    for (i32 i = 0; i < expr->args.count; i++)
        args[i] = interval_end(binder, &operands[i], corner >> i & 1 ? operands[i].high : operands[i].low);
    Interval point = interval_of_value(apply_strict(binder, expr, args));
    for (i32 i = 0; i < expr->args.count; i++)
        binder_raise(binder, args[i].error);
    return point;
}

static bool may_be_extreme(const ProgramExpr *expr, const Interval *operands, u32 corner, bool greatest)
{
    for (i32 i = 0; i < expr->args.count; i++)
        if (direction(expr, operands, i) == ((corner >> i & 1) == greatest ? FALLS : RISES))
            return false;
    return true;
}

static void unify(Binder *binder, Interval *a, Interval *b)
{
    intervals_unify(binder, a, b);
    binder_raise(binder, node_or(&binder->graph, a->error, b->error));
}

static Interval extreme(Binder *binder, const ProgramExpr *expr, const Interval *operands, bool greatest)
{
    Interval best = {0};
    for (u32 corner = 0; corner < 1U << expr->args.count; corner++) {
        if (!may_be_extreme(expr, operands, corner, greatest))
            continue;
        Interval next = at_corner(binder, expr, operands, corner);
        if (best.low) {
            unify(binder, &best, &next);
            next.low = next.high = outer_value(binder, next.type, best.low, next.low, greatest);
        }
        best = next;
    }
    return best;
}

/* For an operator that is monotonic in each operand while the other is held. */
static Interval over_corners(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Interval low = extreme(binder, expr, operands, false), high = extreme(binder, expr, operands, true);
    unify(binder, &low, &high);
    low.high = high.high;
    return low;
}

static Interval absolute(Binder *binder, const ProgramExpr *expr, const Interval *operand)
{
    Interval negated = over_corners(binder, &(ProgramExpr){EXPR_NEG, expr->type, expr->args}, operand);
    Node *nearer = outer_value(binder, expr->type, operand->low, negated.low, true);
    negated.low = outer_value(binder, expr->type, nearer, binder->no, true);
    negated.high = outer_value(binder, expr->type, operand->high, negated.high, true);
    return negated;
}

/* A node whose range holds the result for every value of the first operand. It cannot be evaluated. */
static const Node *any_result(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Interval anything[] = {operands[0], operands[expr->args.count - 1]};
    anything->low = node_defined(&binder->graph, operands->low->min, operands->high->max);
    Node *raised = binder->raised;
    const Node *result = at_corner(binder, expr, anything, 0).low;
    binder->raised = raised;
    return result;
}

/* A remainder, month or day rises within one period, and may be anything if the interval spans two. */
static Interval periodic(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Graph *graph = &binder->graph;
    Interval result = over_corners(binder, expr, operands), within = result, whole = *operands;
    unify(binder, &within, &whole);
    Node *one_period =
        node_equal(graph, node_sub(graph, within.high, within.low), node_sub(graph, whole.high, whole.low));
    if (expr->kind == EXPR_MONTH) {
        Interval years = over_corners(binder, &(ProgramExpr){EXPR_YEAR, TYPE_EXACT, expr->args}, operands);
        one_period = node_equal(graph, years.low, years.high);
    }
    const Node *any = any_result(binder, expr, operands);
    result.low = node_select(graph, one_period, result.low, node_constant(graph, any->min));
    result.high = node_select(graph, one_period, result.high, node_constant(graph, any->max));
    return result;
}

/* A quotient's scale depends on its size, so one from inside the interval may round past an end. */
static Node *beyond_rounding(Binder *binder, Node *quotient, bool upwards)
{
    Graph *graph = &binder->graph;
    Node *size = node_abs(graph, quotient);
    Node *margin = node_ranged(graph, OP_WIDE_SHIFT_RIGHT, size, node_literal(graph, QUOTIENT_GOOD_BITS),
                               NULL, 0, size->max >> QUOTIENT_GOOD_BITS);
    margin = node_add(graph, margin, node_less(graph, binder->no, size));
    return binder_fit(binder, (upwards ? node_add : node_sub)(graph, quotient, margin), -EXACT_LIMIT,
                      EXACT_LIMIT);
}

static Interval division(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Graph *graph = &binder->graph;
    const Interval *divisor = &operands[1];
    if (divisor->low != divisor->high && expr->type == TYPE_EXACT)
        binder_raise(binder, node_and(graph, node_less(graph, divisor->low, binder->no),
                                      node_less(graph, binder->no, divisor->high)));
    Interval result = over_corners(binder, expr, operands);
    if (expr->kind == EXPR_DIV && expr->type == TYPE_EXACT) {
        result.low = beyond_rounding(binder, result.low, false);
        result.high = beyond_rounding(binder, result.high, true);
    }
    return result;
}

static Interval compute(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    switch (expr->kind) {
    case EXPR_ABS:
        return absolute(binder, expr, operands);
    case EXPR_MOD:
    case EXPR_MONTH:
    case EXPR_DAY:
        return periodic(binder, expr, operands);
    case EXPR_DIV:
    case EXPR_QUOTIENT:
        return division(binder, expr, operands);
    default:
        return over_corners(binder, expr, operands);
    }
}

/* A cell around a float zero has tiny ends, so underflow means nothing. Other errors leave no finite end. */
Interval interval_arithmetic(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Graph *graph = &binder->graph;
    Interval result = compute(binder, expr, operands);
    if (is_float(expr->type))
        binder->raised = node_not(graph, node_and(graph, float_is_finite(binder, result.low),
                                                  float_is_finite(binder, result.high)));
    return result;
}
