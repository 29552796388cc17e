/* Finds what an approximate pipeline must read exactly: keys, and the operands that have no interval rule. */
#include "engine/approx/interval.h"

typedef struct UseSearch {
    IntervalBinder *intervals;
    const Program *program;
    i32 column_count;
    bool needs_input[PROGRAM_MAX_STEPS + 1]; /* its columns are read, or whether it matched, exactly */
    bool *of_source;                         /* by expression: it can be bound before any step */
    u8 *visits;                              /* by expression: a bit for each value of `exact` */
} UseSearch;

bool has_interval_rule(const Program *program, const ProgramExpr *expr)
{
    switch (expr->kind) {
    case EXPR_AND ... EXPR_REQUIRE:
        return expr->type != TYPE_BYTES;
    case EXPR_EQ ... EXPR_GE:
        return list_expr(program, expr->args, 0)->type != TYPE_BYTES;
    case EXPR_IN:
        return list_expr(program, expr->args, 0)->type == TYPE_EXACT;
    case EXPR_ADD ... EXPR_FIT:
        return expr->kind != EXPR_MATH && (expr->kind != EXPR_SQRT || expr->type != TYPE_EXACT);
    case EXPR_CONVERT:
    case EXPR_YEAR ... EXPR_MONTH_START:
        return true;
    default:
        return false;
    }
}

static bool *find_of_source(Query *query)
{
    const Program *program = query->program;
    bool *of_source = NEW(query, bool, program->expr_count);
    for (i32 i = 0; i < program->expr_count; i++) {
        const ProgramExpr *expr = &program->exprs[i];
        of_source[i] = expr->input == 0 && expr->kind < EXPR_APPROXIMATES;
        for (i32 k = 0; k < expr->args.count; k++)
            of_source[i] &= of_source[program->lists[expr->args.first + k]];
    }
    return of_source;
}

/* A divisor's interval is of use only if it cannot hold zero. The guards against zero then need no doubt. */
static bool is_exact_divisor(const UseSearch *search, const ProgramExpr *expr, i32 divisor)
{
    if (expr->kind == EXPR_MOD || expr->kind == EXPR_FLOOR_DIV)
        return true;
    if (expr->kind != EXPR_DIV && expr->kind != EXPR_QUOTIENT)
        return false;
    if (expr->type != TYPE_EXACT || !search->of_source[divisor])
        return true;
    const Node *value =
        sql_short(search->intervals->binder, bind_expr(search->intervals->scope, divisor)).value;
    return value->min <= 0 && value->max >= 0;
}

static void visit_leaf(UseSearch *search, const ProgramExpr *leaf, bool exact)
{
    if (leaf->input > 0 && leaf->input <= PROGRAM_MAX_STEPS)
        search->needs_input[leaf->input] |= exact || leaf->kind == EXPR_COLUMN;
    else if (leaf->kind == EXPR_COLUMN && leaf->value >= 0 && leaf->value < search->column_count)
        search->intervals->needs_column[leaf->value] |= exact;
}

static void visit(UseSearch *search, i32 index, bool exact)
{
    if (index == NONE || search->visits[index] >> exact & 1)
        return;
    search->visits[index] |= 1 << exact;
    const Program *program = search->program;
    const ProgramExpr *expr = &program->exprs[index];
    if (expr->kind == EXPR_OR_ELSE && has_interval_rule(program, list_expr(program, expr->args, 0))) {
        visit(search, program->lists[expr->args.first], exact);
        return;
    }
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_MATCHED)
        visit_leaf(search, expr, exact);

    if (expr->kind >= EXPR_APPROXIMATES ||
        (expr->kind == EXPR_IS_NULL && list_expr(program, expr->args, 0)->kind == EXPR_COLUMN))
        exact = false;
    else if (!has_interval_rule(program, expr))
        exact = true;
    for (i32 i = 0; i < expr->args.count; i++) {
        i32 operand = program->lists[expr->args.first + i];
        visit(search, operand, exact || (i == 1 && is_exact_divisor(search, expr, operand)));
    }
}

static void visit_all(UseSearch *search, Span list, bool exact)
{
    for (i32 i = 0; i < list.count; i++)
        visit(search, search->program->lists[list.first + i], exact);
}

/* PostgreSQL makes an inner join of a semijoin whose keys are unique. */
static bool only_tests_key(const Program *program, const Step *step)
{
    if (step->kind == STEP_LEFT || step->condition != NONE || step->nulls_match || step->mark != NONE ||
        step->keys.count != 1)
        return false;
    const ProgramExpr *key = list_expr(program, step->keys, 0);
    return key->type == TYPE_EXACT && (step->kind != STEP_INNER || key->kind == EXPR_COLUMN);
}

/* Last step first, since what a join must yield depends on what follows it. */
void find_exact_uses(IntervalBinder *intervals, const Pipeline *pipeline)
{
    Query *query = intervals->binder->query;
    const Program *program = query->program;
    UseSearch search = {intervals, program,
                        intervals->columns ? program->sources[pipeline->source].types.count : 0,
                        .of_source = find_of_source(query), .visits = NEW(query, u8, program->expr_count)};
    intervals->needs_column = NEW(query, bool, search.column_count);
    visit_all(&search, pipeline->outputs, true);
    for (i32 input = pipeline->steps.count; input > 0; input--) {
        const Step *step = &program->steps[pipeline->steps.first + input - 1];
        visit(&search, step->condition, step->kind != STEP_FILTER);
        if (step->kind == STEP_FILTER)
            continue;
        intervals->tests_cells[input] = only_tests_key(program, step) && !search.needs_input[input];
        visit_all(&search, step->keys, !intervals->tests_cells[input]);
    }
}
