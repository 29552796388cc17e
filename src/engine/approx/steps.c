#include "engine/approx/steps.h"

#include "engine/runtime/backend.h"
#include "engine/bind/operators.h"
#include "engine/approx/key_set.h"

static void require(Estimator *estimator, Node *condition)
{
    estimator->certain = node_and(&estimator->binder->graph, estimator->certain, condition);
}

static void keep_possible(Estimator *estimator, Node *possible, Node *sure)
{
    flow_filter(estimator->flow, possible, UNKNOWN_SELECTIVITY);
    if (sure != possible)
        require(estimator, sure);
}

static void bind_filter(Estimator *estimator, i32 index)
{
    const Program *program = estimator->binder->query->program;
    const ProgramExpr *expr = &program->exprs[index];
    if (expr->kind == EXPR_AND) {
        for (i32 i = 0; i < expr->args.count; i++)
            bind_filter(estimator, program->lists[expr->args.first + i]);
        return;
    }
    Interval condition = bind_interval(estimator, index);
    flow_check(estimator->flow, condition.error);
    keep_possible(estimator, condition.high,
                  condition.exact ? condition.high : surely_true(estimator->binder, &condition));
}

/* Which rows of the step's stage surely belong to it. */
static Node *certain_rows(const Estimator *estimator, const Step *step)
{
    Query *query = estimator->binder->query;
    const Program *program = query->program;
    const Relation *rows = estimator->flow->run->yields[step->stage];
    if (!program->pipelines[program->stages[step->stage].pipelines.first].approximate)
        return estimator->binder->yes;
    if (rows->width == 0 || rows->columns[rows->width - 1].type != TYPE_BOOL)
        backend_malformed(query, "an approximate stage that does not say which rows are certain");
    return rows->columns[rows->width - 1].value;
}

/* Returns false, having added nothing to the pipeline, if it takes an ordinary join. */
static bool join_by_cells(Estimator *estimator, const Step *step, i32 input)
{
    Flow *flow = estimator->flow;
    Query *query = flow->run->query;
    Graph *graph = flow->pass.graph;
    const i32 *lists = query->program->lists;
    Interval key = bind_interval(estimator, lists[step->keys.first]);
    if (key.exact)
        return false;
    bool repeats = false;
    Interval *match = NEW(query, Interval, 1);
    *match = key_set_match(flow, &key, flow->run->yields[step->stage], lists[step->stage_keys.first],
                           certain_rows(estimator, step), &repeats);
    if (step->kind == STEP_INNER && repeats)
        return false;

    flow_check(flow, match->error);
    match->error = estimator->binder->no;
    estimator->matches[input] = match;
    if (step->kind == STEP_ANTI)
        keep_possible(estimator, node_not(graph, match->low), node_not(graph, match->high));
    else if (step->kind != STEP_EXISTS)
        keep_possible(estimator, match->high, match->low);
    return true;
}

/* Joins as `kind` with those of the stage's rows that are `wanted`. Returns whether a row has matched. */
static Node *join_some(Flow *flow, Step step, StepKind kind, Node *wanted, Input *input)
{
    Relation **yield = &flow->run->yields[step.stage], *all = *yield;
    if (!node_is(wanted, true)) {
        *yield = NEW(flow->run->query, Relation, 1);
        **yield = (Relation){all->positions, all->most_rows, node_and(flow->pass.graph, all->present, wanted),
                             all->columns, all->width};
    }
    step.kind = kind;
    flow_join(flow, &step, input);
    *yield = all;
    return input->matched;
}

/* The keys are exact, but the stage's rows may be in doubt. */
static void join_by_keys(Estimator *estimator, const Step *step, Input *input)
{
    Flow *flow = estimator->flow;
    Binder *binder = estimator->binder;
    Node *certain = certain_rows(estimator, step);
    join_some(flow, *step, step->kind, step->kind == STEP_ANTI ? certain : binder->yes, input);
    if (node_is(certain, true))
        return;
    if (step->kind == STEP_INNER && input->relation->most_rows > 0)
        require(estimator, bound_at_row(binder, bound_plain(binder, TYPE_BOOL, certain), input->row).value);
    else if (step->kind == STEP_SEMI)
        require(estimator, join_some(flow, *step, STEP_EXISTS, certain, input));
    else if (step->kind == STEP_ANTI)
        require(estimator, node_not(&binder->graph, join_some(flow, *step, STEP_EXISTS, binder->yes, input)));
}

Flow *bind_approximate_steps(Flow *flow, const Pipeline *pipeline)
{
    Query *query = flow->run->query;
    Binder *binder = flow->scope.binder;
    Estimator *estimator = flow->estimator = NEW(query, Estimator, 1);
    *estimator =
        (Estimator){flow, binder, binder->yes, NEW(query, const Interval *, query->program->expr_count)};
    find_exact_uses(estimator, pipeline);
    for (i32 input = 1; input <= pipeline->steps.count; input++) {
        const Step *step = &query->program->steps[pipeline->steps.first + input - 1];
        if (step->kind == STEP_FILTER)
            bind_filter(estimator, step->condition);
        else if (!estimator->tests_cells[input] || !join_by_cells(estimator, step, input))
            join_by_keys(estimator, step, &flow->inputs[input]);
    }
    return flow;
}

Bound bind_estimate(Flow *flow, const ProgramExpr *expr)
{
    Binder *binder = flow->scope.binder;
    Graph *graph = &binder->graph;
    Estimator *estimator = flow->estimator;
    if (expr->kind == EXPR_APPROXIMATES)
        return bound_plain(binder, TYPE_BOOL, estimator ? binder->yes : binder->no);

    i32 operand = binder->query->program->lists[expr->args.first];
    Interval value =
        estimator ? bind_interval(estimator, operand) : interval_of_bound(bind_expr(&flow->scope, operand));
    Bound result;
    if (expr->kind == EXPR_CERTAIN) {
        Node *passes = estimator ? estimator->certain : binder->yes;
        result = bound_plain(binder, TYPE_BOOL, node_and_not(graph, passes, value.may_be_null));
    } else {
        result = value.exact
                     ? bind_expr(&flow->scope, operand)
                     : interval_end(binder, &value, expr->kind == EXPR_LEAST ? value.low : value.high);
        result.null = value.null;
    }
    result.error = value.error;
    /* One doubtful infinity would leave a sum without bounds. */
    if (estimator && is_float(result.type)) {
        Node *usable = node_or(graph, result.null, float_is_finite(binder, result.value));
        result.error = node_or(graph, result.error, node_not(graph, usable));
    }
    return result;
}
