#include "engine/ops/pipeline/approximate.h"

#include "engine/approx/key_set.h"
#include "engine/bind/operators.h"
#include "engine/ops/join/join.h"
#include "engine/ops/scan/scan_filters.h"
#include "engine/runtime/ask.h"

/* A join is tried by cells. Failing that it goes by exact keys, and then perhaps once more to learn what is
 * sure. */
typedef enum ApproximatePhase {
    BY_CELLS,
    CELLS_DESCRIBED,
    BY_KEYS,
    BY_KEYS_AGAIN,
} ApproximatePhase;

struct ApproximateBinder {
    IntervalBinder intervals;
    PipelineBinding *binding;
    Node *certain; /* the row surely passes the steps so far */
    bool is_planned;

    /* Of the join that is being bound. */
    ApproximatePhase phase;
    Interval *cells;
    const Task *filling;
    Join *join;
};

ApproximateBinder *approximate_open(PipelineBinding *binding)
{
    Binder *binder = binding->binder;
    Query *query = binder->query;
    ApproximateBinder *state = NEW(query, ApproximateBinder, 1);
    *state = (ApproximateBinder){
        {&binding->scope, binder, binding->columns, NEW(query, const Interval *, query->program->expr_count)},
        binding,
        binder->yes};
    return state;
}

bool approximate_plan(ApproximateBinder *state, const Pipeline *pipeline)
{
    if (!state->is_planned)
        find_exact_uses(&state->intervals, pipeline);
    state->is_planned = !state->binding->binder->job.awaited;
    return state->is_planned;
}

static void require(ApproximateBinder *state, Node *condition)
{
    state->certain = node_and(state->binding->pass.graph, state->certain, condition);
}

static void keep_possible(ApproximateBinder *state, Node *possible, Node *sure)
{
    pipeline_filter(state->binding, possible, UNKNOWN_SELECTIVITY);
    if (sure != possible)
        require(state, sure);
}

bool approximate_condition(ApproximateBinder *state, i32 condition)
{
    Binder *binder = state->binding->binder;
    Interval holds = bind_interval(&state->intervals, condition);
    if (binder->job.awaited)
        return false;
    pipeline_check(state->binding, holds.error);
    keep_possible(state, holds.high, holds.exact ? holds.high : surely_true(binder, &holds));
    return true;
}

/* Which rows of the step's stage surely belong to it. */
static Node *certain_rows(const ApproximateBinder *state, const Step *step)
{
    Query *query = state->binding->binder->query;
    const Program *program = query->program;
    const Relation *rows = state->binding->yields->stages[step->stage];
    if (!program->pipelines[program->stages[step->stage].pipelines.first].approximate)
        return state->binding->binder->yes;
    if (rows->width == 0 || rows->columns[rows->width - 1].type != TYPE_BOOL)
        query_malformed(query, "an approximate stage that does not say which rows are certain");
    return rows->columns[rows->width - 1].value;
}

/* An inner join goes by cells only if no key repeats, which takes a pass to know. */
static void describe_cells(ApproximateBinder *state, const Step *step, i32 input)
{
    PipelineBinding *binding = state->binding;
    Job *job = &binding->binder->job;
    const i32 *lists = job->query->program->lists;
    Interval key = {.exact = true};
    if (state->intervals.tests_cells[input])
        key = bind_interval(&state->intervals, lists[step->keys.first]);
    if (job->awaited)
        return;
    state->phase = key.exact ? BY_KEYS : CELLS_DESCRIBED;
    if (key.exact)
        return;
    state->cells = NEW(job->query, Interval, 1);
    *state->cells = key_set_match(&binding->scope, &key, binding->yields->stages[step->stage],
                                  lists[step->stage_keys.first], certain_rows(state, step), &state->filling);
    job->awaited = step->kind == STEP_INNER;
}

static void join_by_cells(ApproximateBinder *state, const Step *step, i32 input)
{
    Graph *graph = state->binding->pass.graph;
    Interval *match = state->cells;
    pipeline_check(state->binding, match->error);
    match->error = state->binding->binder->no;
    state->intervals.matches[input] = match;
    if (step->kind == STEP_ANTI)
        keep_possible(state, node_not(graph, match->low), node_not(graph, match->high));
    else if (step->kind != STEP_EXISTS)
        keep_possible(state, match->high, match->low);
}

/* Joins as `kind` with those of the stage's rows that are `wanted`. */
static bool join_some(ApproximateBinder *state, Step step, StepKind kind, Node *wanted, Input *input)
{
    PipelineBinding *binding = state->binding;
    if (!state->join) {
        const Relation *all = binding->yields->stages[step.stage];
        Relation *some = NEW(binding->binder->query, Relation, 1);
        *some = (Relation){all->positions, all->most_rows,
                           node_and(binding->pass.graph, all->present, wanted), all->columns, all->width};
        step.kind = kind;
        state->join = join_open(binding, &step, node_is(wanted, true) ? all : some, input, false);
    }
    if (!join_bind(state->join))
        return false;
    state->join = NULL;
    return true;
}

/* The keys are exact, but the stage's rows may be in doubt. */
static bool join_by_keys(ApproximateBinder *state, const Step *step, Input *input)
{
    Binder *binder = state->binding->binder;
    Node *certain = certain_rows(state, step);
    bool is_anti = step->kind == STEP_ANTI;
    if (state->phase == BY_KEYS &&
        !join_some(state, *step, step->kind, is_anti ? certain : binder->yes, input))
        return false;
    state->phase = BY_KEYS_AGAIN;
    if (node_is(certain, true))
        return true;
    if (step->kind == STEP_INNER && input->relation->most_rows > 0)
        require(state, sql_at_row(binder, sql_plain(binder, TYPE_BOOL, certain), input->row).value);
    if (step->kind != STEP_SEMI && !is_anti)
        return true;
    if (!join_some(state, *step, STEP_EXISTS, is_anti ? binder->yes : certain, input))
        return false;
    require(state, is_anti ? node_not(&binder->graph, input->matched) : input->matched);
    return true;
}

bool approximate_join(ApproximateBinder *state, const Step *step, i32 input)
{
    if (state->phase == BY_CELLS)
        describe_cells(state, step, input);
    if (state->binding->binder->job.awaited)
        return false;
    if (state->phase == CELLS_DESCRIBED && step->kind == STEP_INNER && state->filling->outcome.duplicates)
        state->phase = BY_KEYS;
    if (state->phase == CELLS_DESCRIBED)
        join_by_cells(state, step, input);
    else if (!join_by_keys(state, step, &state->binding->inputs[input]))
        return false;
    state->phase = BY_CELLS;
    return true;
}

SqlValue bind_estimate(PipelineBinding *binding, ApproximateBinder *state, const ProgramExpr *expr)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    IntervalBinder *intervals = state ? &state->intervals : NULL;
    if (expr->kind == EXPR_APPROXIMATES)
        return sql_plain(binder, TYPE_BOOL, intervals ? binder->yes : binder->no);

    i32 operand = binder->query->program->lists[expr->args.first];
    Interval value = intervals
                         ? bind_interval(intervals, operand)
                         : interval_of_value(sql_short(binding->binder, bind_expr(&binding->scope, operand)));
    SqlValue result;
    if (expr->kind == EXPR_CERTAIN) {
        Node *passes = intervals ? state->certain : binder->yes;
        result = sql_plain(binder, TYPE_BOOL, node_and_not(graph, passes, value.may_be_null));
    } else {
        result = value.exact
                     ? bind_expr(&binding->scope, operand)
                     : interval_end(binder, &value, expr->kind == EXPR_LEAST ? value.low : value.high);
        result.null = value.null;
    }
    result.error = value.error;
    /* One doubtful infinity would leave a sum without bounds. */
    if (intervals && is_float(result.type)) {
        Node *usable = node_or(graph, result.null, float_is_finite(binder, result.value));
        result.error = node_or(graph, result.error, node_not(graph, usable));
    }
    return result;
}
