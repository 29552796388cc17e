#include "engine/ops/window/window.h"
#include "engine/bind/expr.h"
#include "engine/bind/unify.h"
#include "engine/ops/sort/sort.h"
#include "engine/ops/window/frames.h"
#include "engine/ops/window/lists.h"
#include "engine/runtime/ask.h"

#define MAX_OPERANDS (1 + 2 * PROGRAM_MAX_RANGES)

static Node *position_up_to(Binder *binder, const SqlValue *position, u64 last)
{
    if (position->scale)
        query_malformed(binder->query, "a position with decimals");
    return node_clamp(&binder->graph, position->value, 0, last);
}

static Range range_of(const Neighbours *neighbours, const SqlValue *ends)
{
    Binder *binder = neighbours->binder;
    u64 rows = neighbours->relation->positions;
    Node *first = position_up_to(binder, &ends[0], rows);
    return (Range){first, node_greatest(&binder->graph, position_up_to(binder, &ends[1], rows), first)};
}

static Node *run_value(Neighbours *neighbours, const ProgramExpr *expr, const SqlValue *operand)
{
    Binder *binder = neighbours->binder;
    if (expr->value < 0 || expr->value > neighbours->relation->order_count)
        query_malformed(binder->query, "runs by keys that the rows are not sorted by");
    Runs *runs = neighbours_runs(neighbours, (u32)expr->value);
    if (expr->kind == EXPR_RUN_START)
        return runs_start(binder, runs, operand->value);
    return runs_number(binder, runs, position_up_to(binder, operand, neighbours->relation->positions - 1));
}

/* Counts the keys that come before the sought one, as 64-bit codes that rise. */
static SqlValue search(Neighbours *neighbours, i64 flags, SqlValue *args)
{
    Binder *binder = neighbours->binder;
    Graph *graph = &binder->graph;
    sql_unify(binder, args, 2);
    for (int i = 0; i < 2; i++)
        args[i] = sql_short(binder, args[i]);
    Node *key = binder_fit(binder, sql_key(binder, &args[0]), I64_MIN, I64_MAX),
         *sought = sql_key(binder, &args[1]);
    neighbours_check(
        neighbours, node_or(graph, args->error, node_and_not(graph, binder_take_raised(binder), args->null)));
    if (flags & SEARCH_DESCENDING) {
        key = node_sub(graph, node_literal(graph, -1), key);
        sought = node_sub(graph, node_literal(graph, -1), sought);
    }
    Node *last_before = flags & SEARCH_PAST_EQUALS ? sought : node_sub(graph, sought, binder->yes);
    Range range = range_of(neighbours, args + 2);
    Node *keys = node_element_address(graph, node_address(graph, neighbours_words(neighbours, key)),
                                      range.first, sizeof(i64));
    Node *count = node_select(graph, node_less(graph, last_before, node_literal(graph, I64_MIN)), binder->no,
                              node_sub(graph, range.end, range.first));
    Node *before =
        node_ranged(graph, OP_SORTED_COUNT, keys, count, node_clamp(graph, last_before, I64_MIN, I64_MAX), 0,
                    neighbours->relation->positions);
    SqlValue found = sql_plain(binder, TYPE_EXACT, node_add(graph, range.first, before));
    found.error = args[1].error;
    return sql_or_null(binder, found, args[1].null);
}

static SqlValue apply(Neighbours *neighbours, const ProgramExpr *expr, SqlValue *args)
{
    Binder *binder = neighbours->binder;
    Range ranges[PROGRAM_MAX_RANGES];
    switch (expr->kind) {
    case EXPR_AT:
        return sql_at_row(binder, args[0],
                          position_up_to(binder, &args[1], neighbours->relation->positions - 1));
    case EXPR_SEARCH:
        return search(neighbours, expr->value, args);
    case EXPR_OVER:
        for (i32 i = 0; i < expr->args.count / 2; i++)
            ranges[i] = range_of(neighbours, args + 1 + 2 * i);
        return frame_aggregate(neighbours, expr->value, args, ranges, expr->args.count / 2);
    case EXPR_JOINED:
        return list_joined(neighbours, &args[0], &args[1], range_of(neighbours, args + 2));
    case EXPR_LIST:
        return list_elements(neighbours, &args[0], &args[1], range_of(neighbours, args + 2));
    default:
        return sql_plain(binder, TYPE_EXACT, run_value(neighbours, expr, args));
    }
}

static i32 first_position(const ProgramExpr *expr)
{
    switch (expr->kind) {
    case EXPR_RUN:
    case EXPR_RUN_START:
        return 0;
    case EXPR_AT:
    case EXPR_OVER:
        return 1;
    default:
        return 2;
    }
}

/* For an operand that is read in other rows than those that come to it. */
static SqlValue bind_for_all_rows(BindScope *scope, Neighbours *neighbours, i32 index)
{
    Reach own = scope->reach;
    bool is_nested = own.pass == &neighbours->every_row;
    if (!is_nested)
        scope->reach = neighbours->reach;
    scope->reach.guard = NULL;
    if (!scope->reach.pass) {
        neighbours->every_row = (Pass){&scope->binder->graph, neighbours->relation->positions};
        scope->reach.pass = &neighbours->every_row;
        scope_forget(scope);
    }
    SqlValue sql = bind_expr(scope, index);
    neighbours->reach = scope->reach;
    if (!is_nested)
        scope->reach = own;
    scope->reach.guard = own.guard;
    return sql;
}

SqlValue bind_window(BindScope *scope, Neighbours *neighbours, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    const Relation *relation = neighbours->relation;
    if (!relation || !relation->stored)
        query_malformed(binder->query, "a window over rows that are not stored");
    if (relation->positions > MAX_SORTED_ROWS)
        query_decline(binder->query, DECLINE_MEMORY, "a window has over 2^31 rows");

    SqlValue args[MAX_OPERANDS] = {0};
    for (i32 i = 0; i < expr->args.count; i++) {
        i32 index = binder->query->program->lists[expr->args.first + i];
        bool is_own = i >= (expr->kind == EXPR_SEARCH ? 1 : first_position(expr));
        args[i] = is_own ? bind_expr(scope, index) : bind_for_all_rows(scope, neighbours, index);
    }
    if (binder->job.awaited || relation->positions == 0)
        return sql_null(binder, expr->type);

    SqlValue result = apply(neighbours, expr, args);
    for (i32 i = first_position(expr); i < expr->args.count; i++) {
        result.error = node_or(&binder->graph, result.error, args[i].error);
        result = sql_or_null(binder, result, args[i].null);
    }
    return result;
}
