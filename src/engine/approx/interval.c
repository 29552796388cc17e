/* Binds expressions as intervals: columns, logic, comparisons and choices. */
#include "engine/approx/key_set.h"
#include "engine/bind/operators.h"
#include "engine/bind/unify.h"
#include "engine/runtime/ask.h"

Interval interval_of_value(SqlValue sql)
{
    return (Interval){sql.type, sql.scale, true, sql.value, sql.value, sql.null, sql.null, sql.error};
}

SqlValue interval_end(Binder *binder, const Interval *interval, Node *end)
{
    SqlValue sql = sql_plain(binder, interval->type, end);
    sql.scale = interval->scale;
    sql.display = node_literal(&binder->graph, interval->scale);
    return sql;
}

void intervals_unify(Binder *binder, Interval *a, Interval *b)
{
    Graph *graph = &binder->graph;
    Interval *both[] = {a, b};
    SqlValue ends[] = {interval_end(binder, a, a->low), interval_end(binder, a, a->high),
                       interval_end(binder, b, b->low), interval_end(binder, b, b->high)};
    sql_unify(binder, ends, 4);
    for (size_t i = 0; i < 2; i++) {
        const SqlValue *low = &ends[2 * i], *high = low + 1;
        Node *overflows = node_and_not(graph, node_or(graph, low->error, high->error), both[i]->null);
        both[i]->scale = low->scale;
        both[i]->low = low->value;
        both[i]->high = high->value;
        both[i]->error = node_or(graph, both[i]->error, overflows);
    }
}

/* A cell that reached an infinity or a NaN would spoil every sum. */
static bool can_approximate(const ColumnView *view, ValueType type)
{
    if (type == TYPE_BYTES || view->is_wide || view->approximation_shift == 0 ||
        view->approximation_shift > 63 || view->range.min >= view->range.max)
        return false;
    if (!is_float(type))
        return true;
    Op decode = type == TYPE_FLOAT4 ? OP_FLOAT4_FROM_CODE : OP_FLOAT8_FROM_CODE;
    return isfinite(as_float((i64)op_apply(decode, view->range.min, 0, 0))) &&
           isfinite(as_float((i64)op_apply(decode, view->range.max, 0, 0)));
}

/* The column's ordinary binding, with each end of the row's cell in place of its code. */
static Interval bind_column(IntervalBinder *intervals, i32 index, const ProgramExpr *expr)
{
    Graph *graph = &intervals->binder->graph;
    SqlValue exact = sql_short(intervals->binder, bind_expr(intervals->scope, index));
    if (expr->input != 0 || !intervals->columns || intervals->needs_column[expr->value] ||
        !can_approximate(intervals->columns[expr->value].view, exact.type))
        return interval_of_value(exact);

    ScanColumn *whole = &intervals->columns[expr->value], *cells = NEW(graph->query, ScanColumn, 1);
    *cells = (ScanColumn){whole->ref, whole->view, .approximate = true};
    CodeRange range = whole->view->range;
    Node *code = node_column(graph, OP_CODE, whole, range.min, range.max);
    Node *least = node_column(graph, OP_CODE, cells, range.min, range.max);
    Node *span = node_column(graph, OP_CELL_SPAN, cells, 0, low_bits(whole->view->approximation_shift));
    Node *greatest =
        node_ranged(graph, OP_CELL_END, least, span, node_constant(graph, range.max), range.min, range.max);
    Node *null = whole->view->nullable ? node_column(graph, OP_IS_NULL, cells, 0, 1) : exact.null;
    return (Interval){exact.type,
                      exact.scale,
                      .low = node_replace(graph, exact.value, &code, &least, 1),
                      .high = node_replace(graph, exact.value, &code, &greatest, 1),
                      .null = null,
                      .may_be_null = null,
                      .error = exact.error};
}

static Interval boolean(Binder *binder, Node *low, Node *high)
{
    return (Interval){
        TYPE_BOOL,          .low = low, .high = high, .null = binder->no, .may_be_null = binder->no,
        .error = binder->no};
}

static Interval negation(Binder *binder, Interval a)
{
    Graph *graph = &binder->graph;
    Node *may_be_false = node_and_not(graph, node_not(graph, a.low), a.null);
    a.low = node_and_not(graph, node_not(graph, a.high), a.null);
    a.high = may_be_false;
    return a;
}

/* An OR is the negation of the AND of negations. */
static Interval connective(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Graph *graph = &binder->graph;
    bool negated = expr->kind == EXPR_OR;
    Interval all = boolean(binder, binder->yes, binder->yes);
    Node *may_fail = binder->no, *fails = binder->no;
    for (i32 i = 0; i < expr->args.count; i++) {
        Interval next = negated ? negation(binder, operands[i]) : operands[i];
        Interval opposite = negated ? operands[i] : negation(binder, operands[i]);
        all.error = node_or(graph, all.error, node_and_not(graph, next.error, fails));
        all.high = node_and(graph, all.high, next.high);
        all.null = node_or(graph, all.null, next.null);
        all.may_be_null = node_or(graph, all.may_be_null, next.may_be_null);
        may_fail = node_or(graph, may_fail, opposite.high);
        fails = node_or(graph, fails, surely_true(binder, &opposite));
    }
    all.null = node_and_not(graph, all.null, may_fail);
    all.may_be_null = node_and_not(graph, all.may_be_null, fails);
    all.low = node_and_not(graph, node_not(graph, may_fail), all.null);
    return negated ? negation(binder, all) : all;
}

static Node *either_end(Binder *binder, ValueType type, Node *const *used, Node *a, Node *b, bool greater)
{
    Graph *graph = &binder->graph;
    return node_select(graph, used[0],
                       node_select(graph, used[1], outer_value(binder, type, a, b, greater), a), b);
}

/* Where the condition is in doubt, the interval covers both branches. */
static Interval choice(Binder *binder, const Interval *condition, Interval a, Interval b)
{
    Graph *graph = &binder->graph;
    intervals_unify(binder, &a, &b);
    Node *taken[] = {condition->high, node_not(graph, surely_true(binder, condition))};
    Node *used[] = {node_and_not(graph, taken[0], a.null), node_and_not(graph, taken[1], b.null)};
    Interval result = {a.type, a.scale};
    if (node_is(used[1], false)) {
        result.low = a.low;
        result.high = a.high;
    } else {
        result.low = either_end(binder, a.type, used, a.low, b.low, false);
        result.high = either_end(binder, a.type, used, a.high, b.high, true);
    }
    result.null = node_not(graph, node_or(graph, used[0], used[1]));
    if (node_is(a.null, false) && node_is(b.null, false))
        result.null = binder->no;
    result.may_be_null =
        node_or(graph, node_and(graph, taken[0], a.may_be_null), node_and(graph, taken[1], b.may_be_null));
    result.error =
        node_or(graph, condition->error,
                node_or(graph, node_and(graph, taken[0], a.error), node_and(graph, taken[1], b.error)));
    return result;
}

static Interval requirement(Binder *binder, const Interval *condition, Interval value)
{
    Graph *graph = &binder->graph;
    value.error =
        node_or(graph, value.error, node_or(graph, condition->error, negation(binder, *condition).high));
    return value;
}

static Interval at_most(Binder *binder, const Interval *a, const Interval *b)
{
    SqlValue a_ends[] = {interval_end(binder, a, a->low), interval_end(binder, a, a->high)};
    SqlValue b_ends[] = {interval_end(binder, b, b->low), interval_end(binder, b, b->high)};
    return boolean(binder, bind_comparison(binder, EXPR_LE, &a_ends[1], &b_ends[0]).value,
                   bind_comparison(binder, EXPR_LE, &a_ends[0], &b_ends[1]).value);
}

static Interval comparison(Binder *binder, ExprKind kind, const Interval *a, const Interval *b)
{
    Graph *graph = &binder->graph;
    Interval below = at_most(binder, a, b), above = at_most(binder, b, a);
    Interval result = kind == EXPR_LE || kind == EXPR_GT ? below : above;
    if (kind == EXPR_EQ || kind == EXPR_NE)
        result =
            boolean(binder, node_and(graph, below.low, above.low), node_and(graph, below.high, above.high));
    return kind == EXPR_NE || kind == EXPR_LT || kind == EXPR_GT ? negation(binder, result) : result;
}

static Interval strict(Binder *binder, const ProgramExpr *expr, const Interval *operands)
{
    Graph *graph = &binder->graph;
    Node *null = binder->no, *may_be_null = binder->no, *error = binder->no;
    for (i32 i = 0; i < expr->args.count; i++) {
        null = node_or(graph, null, operands[i].null);
        may_be_null = node_or(graph, may_be_null, operands[i].may_be_null);
        error = node_or(graph, error, operands[i].error);
    }
    Interval result = node_is(null, true)       ? interval_of_value(sql_null(binder, expr->type))
                      : expr->type == TYPE_BOOL ? comparison(binder, expr->kind, &operands[0], &operands[1])
                                                : interval_arithmetic(binder, expr, operands);
    result.null = null;
    result.may_be_null = may_be_null;
    result.error = node_or(graph, error, node_and_not(graph, binder_take_raised(binder), null));
    return result;
}

/* A NULL in the list makes NULL of every false. */
static Interval membership(IntervalBinder *intervals, const Interval *value, const Rows *list)
{
    Binder *binder = intervals->binder;
    Graph *graph = &binder->graph;
    if (!rows_column_valid(list, 0, TYPE_EXACT) && list->count)
        query_malformed(binder->query, "an invalid list");
    const Relation *items =
        relation_of_imported(binder, rows_import(binder, (Id128){0}, list, (i32[]){TYPE_EXACT}, 1));
    Interval result = key_set_match(intervals->scope, value, items, 0, binder->yes, NULL);
    if (list->count == 0)
        return result;
    result.null = value->null;
    result.may_be_null = value->may_be_null;
    if (!node_is(items->columns->null, false)) {
        result.null = node_not(graph, result.high);
        result.may_be_null = node_not(graph, result.low);
        result.low = result.high;
    }
    return result;
}

static Interval apply(IntervalBinder *intervals, const ProgramExpr *expr, const Interval *operands)
{
    Binder *binder = intervals->binder;
    switch (expr->kind) {
    case EXPR_AND:
    case EXPR_OR:
        return connective(binder, expr, operands);
    case EXPR_NOT:
        return negation(binder, *operands);
    case EXPR_IS_NULL: {
        Interval result = boolean(binder, operands->null, operands->may_be_null);
        result.error = operands->error;
        return result;
    }
    case EXPR_IF:
        return choice(binder, &operands[0], operands[1], operands[2]);
    case EXPR_REQUIRE:
        return requirement(binder, &operands[0], operands[1]);
    case EXPR_IN:
        return membership(intervals, operands, ask_param(binder->query, expr->value));
    default:
        return strict(binder, expr, operands);
    }
}

static Interval bind_new(IntervalBinder *intervals, i32 index)
{
    Binder *binder = intervals->binder;
    const Program *program = binder->query->program;
    const ProgramExpr *expr = &program->exprs[index];
    if (expr->kind == EXPR_COLUMN)
        return bind_column(intervals, index, expr);
    if (expr->kind == EXPR_OR_ELSE && has_interval_rule(program, list_expr(program, expr->args, 0)))
        return bind_interval(intervals, program->lists[expr->args.first]);
    if (expr->kind == EXPR_MATCHED && (u32)expr->input <= PROGRAM_MAX_STEPS &&
        intervals->matches[expr->input])
        return *intervals->matches[expr->input];

    Interval *operands = NEW(binder->query, Interval, expr->args.count);
    bool exact = true;
    for (i32 i = 0; i < expr->args.count && has_interval_rule(program, expr); i++) {
        operands[i] = bind_interval(intervals, program->lists[expr->args.first + i]);
        exact &= operands[i].exact;
    }
    if (exact || binder->job.awaited)
        return interval_of_value(sql_short(intervals->binder, bind_expr(intervals->scope, index)));

    Interval result = apply(intervals, expr, operands);
    result.exact = false;
    if (result.type == TYPE_BOOL && expr->kind > EXPR_IS_NULL) {
        result.low = node_and_not(&binder->graph, result.low, result.null);
        result.high = node_and_not(&binder->graph, result.high, result.null);
    }
    return result;
}

Interval bind_interval(IntervalBinder *intervals, i32 index)
{
    if (!intervals->known[index]) {
        Interval *interval = NEW(intervals->binder->query, Interval, 1);
        *interval = bind_new(intervals, index);
        if (intervals->binder->job.awaited)
            return *interval;
        intervals->known[index] = interval;
    }
    return *intervals->known[index];
}
