#include "engine/bind/expr.h"

#include "engine/runtime/backend.h"
#include "engine/bind/lookup.h"
#include "engine/bind/operators.h"

void scope_forget(Scope *scope)
{
    Query *query = scope->binder->query;
    if (!scope->known)
        scope->known = NEW(query, const Bound *, query->program->expr_count);
    memset(scope->known, 0, query->program->expr_count * sizeof(Bound *));
}

Bound bind_param(Binder *binder, i64 param, ValueType type)
{
    const Rows *rows = &binder->query->request->params[param];
    if (rows->count != 1 || !rows_column_valid(rows, 0, type))
        backend_malformed(binder->query, "an invalid parameter");
    return bound_constant(binder, type, rows, rows->values, (u64)(param + 1) << 32);
}

static Bound operand(Scope *scope, const ProgramExpr *expr, i32 position)
{
    return bind_expr(scope, scope->binder->query->program->lists[expr->args.first + position]);
}

static Node *is_false(Binder *binder, const Bound *bound)
{
    return node_and_not(&binder->graph, node_not(&binder->graph, bound->value), bound->null);
}

static Bound bind_connective(Scope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    bool conjunction = expr->kind == EXPR_AND;
    Bound result = bound_plain(binder, TYPE_BOOL, node_literal(graph, conjunction));
    Node *decided = binder->no;
    for (i32 i = 0; i < expr->args.count; i++) {
        Bound next = operand(scope, expr, i);
        result.error = node_or(graph, result.error, node_and_not(graph, next.error, decided));
        result.value = (conjunction ? node_and : node_or)(graph, result.value, next.value);
        result.null = node_or(graph, result.null, next.null);
        decided = node_or(graph, decided, conjunction ? is_false(binder, &next) : next.value);
    }
    result.null = node_and_not(graph, result.null, decided);
    return result;
}

static Bound bind_choice(Scope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    Bound condition = operand(scope, expr, 0);
    Bound result;
    if (node_is_constant(condition.value)) {
        result = operand(scope, expr, condition.value->min ? 1 : 2);
    } else {
        Bound both[] = {operand(scope, expr, 1), operand(scope, expr, 2)};
        /* What lies under a certain NULL is free to be the other branch's, which saves choosing. */
        for (int i = 0; i < 2 && expr->type != TYPE_BOOL; i++)
            if (node_is(both[i].null, true)) {
                Node *error = both[i].error;
                both[i] = both[!i];
                both[i].null = binder->yes;
                both[i].error = error;
            }
        bounds_unify(binder, both, 2);
        result = both[0];
        result.value = node_select(graph, condition.value, both[0].value, both[1].value);
        result.null = node_select(graph, condition.value, both[0].null, both[1].null);
        result.display = node_select(graph, condition.value, both[0].display, both[1].display);
        result.error = node_select(graph, condition.value, both[0].error, both[1].error);
    }
    result.error = node_or(graph, condition.error, result.error);
    return result;
}

Bound apply_strict(Binder *binder, const ProgramExpr *expr, Bound *args)
{
    switch (expr->kind) {
    case EXPR_NOT:
        return bound_plain(binder, TYPE_BOOL, node_not(&binder->graph, args->value));
    case EXPR_EQ ... EXPR_GE:
        return bind_comparison(binder, expr->kind, &args[0], &args[1]);
    case EXPR_FLOOR_DIV:
    case EXPR_FIT ... EXPR_BIT_XOR:
    case EXPR_YEAR ... EXPR_STEP:
        return bind_integer(binder, expr, args);
    case EXPR_TO_DECIMAL:
        return bind_float_as_decimal(binder, args);
    case EXPR_CONVERT:
        return bind_conversion(binder, expr->type, args);
    case EXPR_LIKE ... EXPR_RTRIM:
        return bind_string(binder, expr, args);
    case EXPR_COLLATE:
        args->collation = expr;
        return *args;
    default:
        return expr->type == TYPE_EXACT ? bind_exact(binder, expr, args) : bind_float(binder, expr, args);
    }
}

/* The numeric division that `expr` rounds, if any. */
static const ProgramExpr *rounded_division(const Program *program, const ProgramExpr *expr)
{
    if (expr->kind < EXPR_ROUND || expr->kind > EXPR_CEIL || expr->type != TYPE_EXACT)
        return NULL;
    const ProgramExpr *rounded = list_expr(program, expr->args, 0);
    return rounded->kind == EXPR_DIV ? rounded : NULL;
}

static Bound bind_strict(Scope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    const ProgramExpr *division = rounded_division(binder->query->program, expr);
    Bound args[3] = {0};
    i32 count = 0;
    for (; count < (division ? division : expr)->args.count; count++)
        args[count] = operand(scope, division ? division : expr, count);
    if (division)
        args[count++] =
            expr->args.count > 1 ? operand(scope, expr, 1) : bound_plain(binder, TYPE_EXACT, binder->no);

    Node *null = binder->no;
    for (i32 i = 0; i < count; i++)
        null = node_or(graph, null, args[i].null);
    Bound result = node_is(null, true) ? bound_null(binder, expr->type)
                   : division          ? bind_rounded_quotient(binder, expr->kind, args)
                                       : apply_strict(binder, expr, args);
    result.error = node_and_not(graph, binder_take_raised(binder), null);
    /* PostgreSQL divides, and may raise, even if the places to round to are NULL. */
    if (division)
        result.error = node_or(graph, result.error, args[2].null);
    for (i32 i = 0; i < count; i++)
        result.error = node_or(graph, args[i].error, result.error);
    return bound_or_null(binder, result, null);
}

static Bound bind_requirement(Scope *scope, const ProgramExpr *expr)
{
    Graph *graph = &scope->binder->graph;
    Bound condition = operand(scope, expr, 0), result = operand(scope, expr, 1);
    result.error =
        node_or(graph, result.error, node_or(graph, condition.error, is_false(scope->binder, &condition)));
    return result;
}

/* The operators of one operand that give an answer for NULL. */
static Bound bind_null_aware(Scope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Bound argument = operand(scope, expr, 0);
    if (expr->kind == EXPR_IN)
        return bind_membership(binder, &argument, &binder->query->request->params[expr->value]);
    if (expr->args.count > 1 && !lookup_is_cheap(&argument))
        return operand(scope, expr, 1);
    if (expr->kind == EXPR_LOOKUP)
        return bind_lookup(binder, expr->value, expr->type, &argument);
    Bound result = bound_plain(binder, TYPE_BOOL, argument.null);
    result.error = argument.error;
    return result;
}

static Bound bind_new(Scope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    switch (expr->kind) {
    case EXPR_COLUMN ... EXPR_MARKED:
    case EXPR_APPROXIMATES ... EXPR_GREATEST:
        return scope->bind_leaf(scope, expr);
    case EXPR_PARAM:
        return bind_param(binder, expr->value, expr->type);
    case EXPR_LITERAL:
        return bound_plain(
            binder, expr->type,
            node_literal(&binder->graph, expr->type == TYPE_BOOL ? !!expr->value : expr->value));
    case EXPR_NULL:
        return bound_null(binder, expr->type);
    case EXPR_AND:
    case EXPR_OR:
        return bind_connective(scope, expr);
    case EXPR_IF:
        return bind_choice(scope, expr);
    case EXPR_REQUIRE:
        return bind_requirement(scope, expr);
    case EXPR_IS_NULL:
    case EXPR_IN:
    case EXPR_LOOKUP:
        return bind_null_aware(scope, expr);
    default:
        return bind_strict(scope, expr);
    }
}

Bound bind_expr(Scope *scope, i32 index)
{
    Query *query = scope->binder->query;
    if (!scope->known[index]) {
        Bound *bound = NEW(query, Bound, 1);
        *bound = bind_new(scope, &query->program->exprs[index]);
        if ((i32)bound->type != query->program->exprs[index].type)
            backend_malformed(query, "a column of the wrong type");
        scope->known[index] = bound;
    }
    return *scope->known[index];
}
