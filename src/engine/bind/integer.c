/* Operators on whole numbers only: widths, bits and the calendar. */
#include "engine/bind/operators.h"
#include "engine/runtime/ask.h"

#include "common/plane/plane.h"

#define CALENDAR_LIMIT (1LL << 40)

static Node *bitwise(Binder *binder, Op op, Node *a, Node *b)
{
    a = binder_fit(binder, a, I64_MIN, I64_MAX);
    b = binder_fit(binder, b, I64_MIN, I64_MAX);
    i128 max = (i128)low_bits(bits_for((u64)MAX(MAX(a->max, ~a->min), MAX(b->max, ~b->min))));
    i128 min = a->min < 0 || b->min < 0 ? ~max : 0;
    if (op == OP_AND && (a->min >= 0 || b->min >= 0)) {
        min = 0;
        max = MIN(a->min >= 0 ? a->max : max, b->min >= 0 ? b->max : max);
    }
    /* The logic on booleans takes every AND or OR of range 0 to 1 for its own. */
    return node_ranged(&binder->graph, op, a, b, NULL, min, MAX(max, 2));
}

static Node *calendar(Binder *binder, Op op, Node *value)
{
    value = binder_fit(binder, value, -CALENDAR_LIMIT, CALENDAR_LIMIT);
    if (op == OP_MONTH || op == OP_DAY)
        return node_ranged(&binder->graph, op, value, NULL, NULL, 1, op == OP_MONTH ? 12 : 31);
    return node_ranged(&binder->graph, op, value, NULL, NULL, op_apply(op, value->min, 0, 0),
                       op_apply(op, value->max, 0, 0));
}

static i64 step_number(Query *query, const Rows *steps, u64 row, u64 column)
{
    const Value *value = rows_value(steps, row, column);
    if (value->state != VALUE_PRESENT)
        query_decline(query, DECLINE_INEXACT, "a time zone's offsets are not known");
    return (i64)MIN(MAX(value_exact(value), I64_MIN), I64_MAX);
}

/* Only the steps that the value's range reaches are searched. */
static Node *step_function(Binder *binder, const Rows *steps, Node *value)
{
    Query *query = binder->query;
    Graph *graph = &binder->graph;
    if (steps->count == 0 || steps->width < 2)
        query_malformed(query, "an empty step function");
    value = node_clamp(graph, value, I64_MIN, I64_MAX);
    i64 *starts = NEW(query, i64, steps->count), *results = NEW(query, i64, steps->count);
    u64 count = 0;
    for (u64 row = 0; row < steps->count; row++) {
        i64 start = step_number(query, steps, row, 0);
        if (row && start > value->max)
            break;
        count = start <= value->min ? 0 : count;
        starts[count] = start;
        results[count++] = step_number(query, steps, row, 1);
    }
    Node *table = node_placed(graph, BUFFER_BYTES, starts, count * sizeof *starts);
    return node_table(
        graph, results, count,
        node_ranged(graph, OP_SORTED_POSITION, table, node_constant(graph, count), value, 0, count - 1));
}

static Node *integer_value(Binder *binder, const ProgramExpr *expr, Node *a, Node *b)
{
    switch (expr->kind) {
    case EXPR_FLOOR_DIV:
        return node_floor_div(&binder->graph, a, binder_fit(binder, b, 1, EXACT_LIMIT));
    case EXPR_FIT:
        return binder_fit(binder, a, ~(i128)low_bits(expr->value - 1), low_bits(expr->value - 1));
    case EXPR_BIT_AND:
        return bitwise(binder, OP_AND, a, b);
    case EXPR_BIT_OR:
        return bitwise(binder, OP_OR, a, b);
    case EXPR_BIT_XOR:
        return bitwise(binder, OP_XOR, a, b);
    case EXPR_YEAR:
        return calendar(binder, OP_YEAR, a);
    case EXPR_MONTH:
        return calendar(binder, OP_MONTH, a);
    case EXPR_DAY:
        return calendar(binder, OP_DAY, a);
    case EXPR_MONTH_START:
        return calendar(binder, OP_MONTH_START, a);
    default:
        return step_function(binder, ask_param(binder->query, expr->value), a);
    }
}

SqlValue bind_integer(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    for (i32 i = 0; i < expr->args.count; i++)
        if (args[i].scale)
            query_malformed(binder->query, "an integer operator on decimals");
    return sql_plain(binder, TYPE_EXACT, integer_value(binder, expr, args[0].value, args[1].value));
}
