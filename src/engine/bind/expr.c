#include "engine/bind/expr.h"

#include "engine/bind/long_exact.h"
#include "engine/bind/operators.h"
#include "engine/bind/reach.h"
#include "engine/bind/unify.h"
#include "engine/runtime/ask.h"

/* The backend works out this many values sooner than the passes for a string operator could be started. */
#define FEW_VALUES 4096

/* An expression that is met under more guards than this is bound once more, for all rows. */
#define MOST_GUARDED_BINDINGS 3

typedef struct Known {
    SqlValue sql;
    const Node *guard; /* NULL if it holds for all rows */
    bool is_tabulated;
    struct Known *next;
} Known;

void scope_forget(BindScope *scope)
{
    Query *query = scope->binder->query;
    Reach *reach = &scope->reach;
    if (!reach->known)
        reach->known = NEW(query, Known *, query->program->expr_count);
    memset((void *)reach->known, 0, query->program->expr_count * sizeof(Known *));
    reach->questions = NULL;
    reach->domains = NULL;
}

SqlValue bind_param(Binder *binder, i64 param, ValueType type)
{
    const Rows *rows = ask_param(binder->query, param);
    if (rows->count != 1 || !rows_column_valid(rows, 0, type))
        query_malformed(binder->query, "an invalid parameter");
    return sql_constant(binder, type, rows, rows->values, (u64)(param + 1) << 32);
}

static Known *bind_known(BindScope *scope, i32 index);

/* Should a row come to it after all, the query is declined. */
static SqlValue unreached(Binder *binder, ValueType type)
{
    SqlValue sql = sql_null(binder, type);
    sql.error = binder->yes;
    return sql;
}

SqlValue bind_operand(BindScope *scope, const ProgramExpr *expr, i32 position)
{
    const Program *program = scope->binder->query->program;
    const Known *known = bind_known(scope, program->lists[expr->args.first + position]);
    return known ? known->sql : unreached(scope->binder, list_expr(program, expr->args, position)->type);
}

bool bind_constant_conditions(Binder *binder, i32 condition)
{
    const Program *program = binder->query->program;
    const ProgramExpr *expr = &program->exprs[condition];
    for (i32 i = 0; expr->kind == EXPR_AND && i < expr->args.count; i++)
        if (!bind_constant_conditions(binder, program->lists[expr->args.first + i]))
            return false;
    if (expr->kind == EXPR_LITERAL || expr->kind == EXPR_NULL)
        return expr->value;
    return expr->kind != EXPR_PARAM || node_is(bind_param(binder, expr->value, TYPE_BOOL).value, true);
}

static SqlValue guarded_operand(BindScope *scope, const ProgramExpr *expr, i32 position, Node *condition)
{
    const Guard *outer = scope->reach.guard;
    Guard guard = {condition, outer ? node_and(&scope->binder->graph, outer->all, condition) : condition,
                   outer};
    scope->reach.guard = node_is(condition, true) ? outer : &guard;
    SqlValue sql = bind_operand(scope, expr, position);
    scope->reach.guard = outer;
    return sql;
}

static Node *is_false(Binder *binder, const SqlValue *sql)
{
    return node_and_not(&binder->graph, node_not(&binder->graph, sql->value), sql->null);
}

static SqlValue bind_connective(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    bool conjunction = expr->kind == EXPR_AND;
    SqlValue result = sql_plain(binder, TYPE_BOOL, node_literal(graph, conjunction));
    Node *decided = binder->no;
    for (i32 i = 0; i < expr->args.count; i++) {
        SqlValue next = guarded_operand(scope, expr, i, node_not(graph, decided));
        result.error = node_or(graph, result.error, node_and_not(graph, next.error, decided));
        result.value = (conjunction ? node_and : node_or)(graph, result.value, next.value);
        result.null = node_or(graph, result.null, next.null);
        decided = node_or(graph, decided, conjunction ? is_false(binder, &next) : next.value);
    }
    result.null = node_and_not(graph, result.null, decided);
    return result;
}

static SqlValue choose(Binder *binder, Node *condition, SqlValue if_true, SqlValue if_false)
{
    Graph *graph = &binder->graph;
    SqlValue both[] = {if_true, if_false};
    /* What lies under a certain NULL is free to be the other branch's, which saves choosing. */
    for (int i = 0; i < 2 && if_true.type != TYPE_BOOL; i++)
        if (node_is(both[i].null, true)) {
            Node *error = both[i].error;
            both[i] = both[!i];
            both[i].null = binder->yes;
            both[i].error = error;
        }
    sql_unify(binder, both, 2);
    SqlValue result = both[0];
    result.value = node_select(graph, condition, both[0].value, both[1].value);
    result.null = node_select(graph, condition, both[0].null, both[1].null);
    result.display = node_select(graph, condition, both[0].display, both[1].display);
    result.error = node_select(graph, condition, both[0].error, both[1].error);
    return result;
}

static SqlValue bind_choice(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    SqlValue condition = bind_operand(scope, expr, 0), result;
    if (node_is_constant(condition.value)) {
        result = bind_operand(scope, expr, condition.value->min ? 1 : 2);
    } else {
        SqlValue if_true = guarded_operand(scope, expr, 1, condition.value);
        result = choose(binder, condition.value, if_true,
                        guarded_operand(scope, expr, 2, node_not(&binder->graph, condition.value)));
    }
    result.error = node_or(&binder->graph, condition.error, result.error);
    return result;
}

static bool has_few_values(const SqlValue *sql)
{
    return !sql_is_text(sql) && sql->value->max - sql->value->min < FEW_VALUES;
}

static SqlValue bind_alternative(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Query *query = binder->query;
    if (expr->value) {
        SqlValue argument = bind_operand(scope, list_expr(query->program, expr->args, 1), 0);
        if (has_few_values(&argument))
            return bind_operand(scope, expr, 1);
    }
    SqlValue first = bind_operand(scope, expr, 0);
    if (node_is_constant(first.error))
        return first.error->min ? bind_operand(scope, expr, 1) : first;
    if (!query->request->is_careful) {
        query->has_slower_way = true;
        return first;
    }
    first = bind_expr(scope, query->program->lists[expr->args.first]);
    Node *fails = first.error;
    first.error = binder->no;
    return choose(binder, fails, guarded_operand(scope, expr, 1, fails), first);
}

SqlValue apply_strict(Binder *binder, const ProgramExpr *expr, SqlValue *args)
{
    switch (expr->kind) {
    case EXPR_NOT:
        return sql_plain(binder, TYPE_BOOL, node_not(&binder->graph, args->value));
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
    case EXPR_FORM:
        return sql_plain(binder, TYPE_EXACT, is_float(args->type) ? args->value : args->display);
    case EXPR_LIKE ... EXPR_RTRIM:
        return bind_string(binder, expr, args);
    case EXPR_TRIM ... EXPR_MATCH:
        return bind_search(binder, expr, args);
    case EXPR_FIELD ... EXPR_NETWORK_DISTANCE:
        return bind_datum(binder, expr, args);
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

/* Makes the rows fail whose operands the operator cannot take. Returns whether it is arithmetic on longs. */
static bool prepare_operands(Binder *binder, const ProgramExpr *expr, SqlValue *args, i32 count,
                             const ProgramExpr *division)
{
    if ((expr->kind >= EXPR_EQ && expr->kind <= EXPR_GE) || (expr->kind == EXPR_FORM && expr->value))
        return false;
    for (i32 i = 0; i < count; i++)
        args[i] = sql_finite(binder, args[i]);
    binder->query->has_slower_way |= division && !binder->query->request->is_careful;
    bool is_long = !division && is_long_arithmetic(binder, expr, args);
    for (i32 i = 0; i < count && !is_long && expr->kind != EXPR_FORM; i++)
        args[i] = sql_short(binder, args[i]);
    return is_long;
}

static SqlValue bind_strict(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    const ProgramExpr *division = binder->lengthens ? NULL : rounded_division(binder->query->program, expr);
    SqlValue args[3] = {0};
    i32 count = 0;
    for (; count < (division ? division : expr)->args.count; count++)
        args[count] = bind_operand(scope, division ? division : expr, count);
    if (division)
        args[count++] =
            expr->args.count > 1 ? bind_operand(scope, expr, 1) : sql_plain(binder, TYPE_EXACT, binder->no);

    bool is_long = prepare_operands(binder, expr, args, count, division);

    if (expr->kind == EXPR_STEP && !reach_param(scope, expr))
        return unreached(binder, expr->type);

    Node *null = binder->no;
    for (i32 i = 0; i < count; i++)
        null = node_or(graph, null, args[i].null);
    SqlValue result = node_is(null, true) ? sql_null(binder, expr->type)
                      : is_long           ? bind_long_arithmetic(binder, expr, args)
                      : division          ? bind_rounded_quotient(binder, expr->kind, args)
                                          : apply_strict(binder, expr, args);
    result.error = node_and_not(graph, binder_take_raised(binder), null);
    /* PostgreSQL divides, and may raise, even if the places to round to are NULL. */
    if (division)
        result.error = node_or(graph, result.error, args[2].null);
    for (i32 i = 0; i < count; i++)
        result.error = node_or(graph, args[i].error, result.error);
    return sql_or_null(binder, result, null);
}

static SqlValue bind_requirement(BindScope *scope, const ProgramExpr *expr)
{
    Graph *graph = &scope->binder->graph;
    SqlValue condition = bind_operand(scope, expr, 0), result = bind_operand(scope, expr, 1);
    result.error =
        node_or(graph, result.error, node_or(graph, condition.error, is_false(scope->binder, &condition)));
    return result;
}

/* The operators of one operand that give an answer for NULL. */
static SqlValue bind_null_aware(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    SqlValue argument = bind_operand(scope, expr, 0);
    if (binder->job.awaited)
        return unreached(binder, expr->type);
    if (expr->kind == EXPR_IN) {
        const Rows *list = reach_param(scope, expr);
        return list ? bind_membership(binder, &argument, list) : unreached(binder, TYPE_BOOL);
    }
    SqlValue result = sql_plain(binder, TYPE_BOOL, argument.null);
    result.error = argument.error;
    return result;
}

static SqlValue bind_new(BindScope *scope, const ProgramExpr *expr)
{
    Binder *binder = scope->binder;
    switch (expr->kind) {
    case EXPR_COLUMN ... EXPR_MARKED:
    case EXPR_BUILD ... EXPR_COLLATE:
    case EXPR_AT ... EXPR_GREATEST:
        return scope->bind_leaf(scope, expr);
    case EXPR_OR_ELSE:
        return bind_alternative(scope, expr);
    case EXPR_PARAM:
        return reach_param(scope, expr) ? bind_param(binder, expr->value, expr->type)
                                        : unreached(binder, expr->type);
    case EXPR_LITERAL:
        return sql_plain(binder, expr->type,
                         node_literal(&binder->graph, expr->type == TYPE_BOOL ? !!expr->value : expr->value));
    case EXPR_NULL:
        return sql_null(binder, expr->type);
    case EXPR_AND:
    case EXPR_OR:
        return bind_connective(scope, expr);
    case EXPR_IF:
        return bind_choice(scope, expr);
    case EXPR_REQUIRE:
        return bind_requirement(scope, expr);
    case EXPR_IS_NULL:
    case EXPR_IN:
        return bind_null_aware(scope, expr);
    default:
        return bind_strict(scope, expr);
    }
}

static bool holds_under(const Known *known, const Guard *guard)
{
    while (guard && guard->all != known->guard)
        guard = guard->outer;
    return guard || !known->guard;
}

/* NULL if it has to wait. */
static Known *bind_known(BindScope *scope, i32 index)
{
    Binder *binder = scope->binder;
    Reach *reach = &scope->reach;
    const Guard *guard = reach->guard;
    u32 bindings = 0;
    for (Known *known = reach->known[index]; known; known = known->next, bindings++)
        if (holds_under(known, guard)) {
            reach->heeded_guard |= known->guard != NULL;
            return known;
        }
    if (binder->job.awaited)
        return NULL;

    const ProgramExpr *expr = &binder->query->program->exprs[index];
    bool heeded_before = reach->heeded_guard;
    reach->heeded_guard = false;
    reach->guard = bindings < MOST_GUARDED_BINDINGS ? guard : NULL;
    SqlValue sql = bind_new(scope, expr);
    const Node *holds_for = reach->heeded_guard && reach->guard ? guard->all : NULL;
    reach->guard = guard;
    reach->heeded_guard = heeded_before || holds_for;
    if (binder->job.awaited)
        return NULL;
    if ((i32)sql.type != expr->type)
        query_malformed(binder->query, "a column of the wrong type");
    Known *known = NEW(binder->query, Known, 1);
    *known = (Known){sql, holds_for, .next = reach->known[index]};
    return reach->known[index] = known;
}

/* Tables are made for the rows that come here, so they count as a further binding. */
SqlValue bind_expr(BindScope *scope, i32 index)
{
    Binder *binder = scope->binder;
    Reach *reach = &scope->reach;
    Known *known = bind_known(scope, index);
    if (known && !known->is_tabulated && sql_is_costly(&known->sql) && !binder->job.awaited) {
        SqlValue sql = scope->tabulate(scope, known->sql);
        known = binder->job.awaited ? NULL : NEW(binder->query, Known, 1);
        if (known) {
            *known = (Known){sql, reach->guard ? reach->guard->all : NULL, true, reach->known[index]};
            reach->known[index] = known;
            reach->heeded_guard |= reach->guard != NULL;
        }
    }
    return known ? known->sql : unreached(binder, binder->query->program->exprs[index].type);
}

bool bind_ahead(BindScope *scope, const i32 *indexes, i32 count)
{
    for (i32 i = 0; i < count; i++)
        bind_expr(scope, indexes[i]);
    return !scope->binder->job.awaited;
}
