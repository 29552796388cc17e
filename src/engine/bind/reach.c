#include "engine/bind/reach.h"

#include "engine/runtime/ask.h"

/* A pass that a deferred parameter has asked for. */
typedef struct Question {
    const ProgramExpr *asker;
    const Node *guard;
    const Task *task;
    struct Question *next;
} Question;

static void apply_guards(Pass *pass, const Guard *guard)
{
    if (!guard)
        return;
    apply_guards(pass, guard->outer);
    pass_filter(pass, guard->condition);
}

Pass reach_rows(BindScope *scope)
{
    Reach *reach = &scope->reach;
    Pass pass = pass_copy(reach->pass);
    if (reach->pairing)
        pass_add(&pass, reach->pairing->action);
    apply_guards(&pass, reach->guard);
    reach->heeded_guard = true;
    return pass;
}

static bool any_row_reaches(BindScope *scope, const ProgramExpr *expr)
{
    Reach *reach = &scope->reach;
    Job *job = &scope->binder->job;
    const Node *guard = reach->guard ? reach->guard->all : NULL;
    Pass pass = reach_rows(scope);
    for (const Question *question = reach->questions; question; question = question->next)
        if (question->asker == expr && question->guard == guard)
            return task_found_row(question->task);
    if (!pass.table && pass.action_count == 0)
        return pass.rows > 0 && !pass.yields_nothing;
    Question *question = NEW(job->query, Question, 1);
    *question = (Question){expr, guard, job_add_any_row(job, pass), reach->questions};
    reach->questions = question;
    job->awaited = true;
    return false;
}

const Rows *reach_param(BindScope *scope, const ProgramExpr *expr)
{
    Query *query = scope->binder->query;
    if (scope->binder->job.awaited ||
        (param_is_deferred(query, expr->value) && !any_row_reaches(scope, expr)))
        return NULL;
    return ask_param(query, expr->value);
}

static bool heeds_reach(Query *query, const ProgramExpr *expr)
{
    bool has_param = expr->kind == EXPR_PARAM || expr->kind == EXPR_IN || expr->kind == EXPR_STEP;
    return expr->kind >= EXPR_BUILD || (has_param && param_is_deferred(query, expr->value));
}

const u8 *reach_sides(Query *query, i32 input, const ProgramExpr *last)
{
    const Program *program = query->program;
    u8 *sides = NEW(query, u8, last - program->exprs + 1), *own = sides;
    for (const ProgramExpr *expr = program->exprs; expr <= last; expr++, own++) {
        if (expr->kind <= EXPR_MARKED)
            *own = expr->input == input ? READS_JOINED_ROW : READS_PROBING_ROW;
        *own |= heeds_reach(query, expr) ? HEEDS_REACH : 0;
        for (i32 k = 0; k < expr->args.count; k++)
            *own |= sides[program->lists[expr->args.first + k]];
    }
    return sides;
}
