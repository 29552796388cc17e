#include "engine/ops/pipeline/pipeline.h"

#include "engine/ops/function/function.h"
#include "engine/ops/join/join.h"
#include "engine/ops/join/repeat.h"
#include "engine/ops/pipeline/approximate.h"
#include "engine/ops/scan/scan_filters.h"
#include "engine/ops/scan/source.h"
#include "engine/ops/window/window.h"

struct PipelineBinder {
    PipelineBinding binding;
    const Pipeline *pipeline;
    ApproximateBinder *approximate; /* set if the pipeline is */

    Neighbours neighbours;

    /* How far it has got. */
    i32 step;
    i32 *conditions; /* of a filter: the parts that are left, the next one last */
    u32 condition_count;
    bool step_begun;
    Join *join;
};

static SqlValue bind_leaf(BindScope *scope, const ProgramExpr *leaf)
{
    PipelineBinder *state = (PipelineBinder *)scope;
    if (leaf->kind >= EXPR_APPROXIMATES)
        return bind_estimate(&state->binding, state->approximate, leaf);
    if (leaf->kind >= EXPR_AT)
        return bind_window(scope, &state->neighbours, leaf);
    switch (leaf->kind) {
    case EXPR_BUILD:
        return bind_build(&state->binding, leaf);
    case EXPR_LOOKUP:
        return bind_lookup(&state->binding, leaf);
    case EXPR_COLLATE:
        return bind_collated(&state->binding, leaf);
    default:
        return bind_input_leaf(&state->binding, leaf);
    }
}

/* The conditions of an outer join or an anti join drop no row by themselves. */
static void test_constant_conditions(PipelineBinding *binding, const Pipeline *pipeline)
{
    for (i32 i = 0; i < pipeline->steps.count; i++) {
        const Step *step = &binding->binder->query->program->steps[pipeline->steps.first + i];
        bool drops_rows = step->kind == STEP_FILTER || step->kind == STEP_INNER || step->kind == STEP_SEMI;
        if (drops_rows && step->condition != NONE &&
            !bind_constant_conditions(binding->binder, step->condition))
            return;
    }
}

PipelineBinder *pipeline_open(Binder *binder, Yields *yields, const Pipeline *pipeline, u64 tile_limit)
{
    PipelineBinder *state = NEW(binder->query, PipelineBinder, 1);
    PipelineBinding *binding = &state->binding;
    *binding = (PipelineBinding){{binder, bind_leaf, tabulate_value, {&binding->pass}},
                                 binder,
                                 yields,
                                 {&binder->graph},
                                 pipeline->source};
    state->pipeline = pipeline;
    scope_forget(&binding->scope);
    binding->pass.yields_nothing = pipeline->gate != NONE && yields->stages[pipeline->gate]->most_rows == 0;
    if (!binding->pass.yields_nothing)
        test_constant_conditions(binding, pipeline);
    source_open(binding, pipeline, tile_limit);
    state->neighbours = (Neighbours){binder, binding->inputs->relation};
    if (pipeline->approximate)
        state->approximate = approximate_open(binding);
    return state;
}

static void push_conditions(PipelineBinder *state, i32 condition)
{
    Query *query = state->binding.binder->query;
    const ProgramExpr *expr = &query->program->exprs[condition];
    if (expr->kind != EXPR_AND)
        PUSH(query, state->conditions, state->condition_count, condition);
    for (i32 i = expr->args.count; expr->kind == EXPR_AND && i-- > 0;)
        push_conditions(state, query->program->lists[expr->args.first + i]);
}

static bool bind_condition(PipelineBinding *binding, i32 condition)
{
    SqlValue holds = bind_expr(&binding->scope, condition);
    if (binding->binder->job.awaited)
        return false;
    pipeline_check(binding, holds.error);
    pipeline_filter(binding, holds.value, UNKNOWN_SELECTIVITY);
    return true;
}

/* Like PostgreSQL's list of conditions, it stops at the first that is not true. */
static bool bind_filter(PipelineBinder *state, const Step *step)
{
    if (!state->step_begun)
        push_conditions(state, step->condition);
    for (; state->condition_count; state->condition_count--) {
        i32 condition = state->conditions[state->condition_count - 1];
        if (!(state->approximate ? approximate_condition(state->approximate, condition)
                                 : bind_condition(&state->binding, condition)))
            return false;
        state->binding.scope.reach.domains = NULL;
    }
    return true;
}

static bool bind_step(PipelineBinder *state, const Step *step)
{
    PipelineBinding *binding = &state->binding;
    if (step->kind == STEP_FILTER)
        return bind_filter(state, step);
    if (step->kind == STEP_REPEAT)
        return repeat_bind(binding, step, &binding->inputs[state->step + 1]);
    if (state->approximate)
        return approximate_join(state->approximate, step, state->step + 1);
    if (!state->step_begun)
        state->join =
            join_open(binding, step, binding->yields->stages[step->stage], &binding->inputs[state->step + 1],
                      state->pipeline->marks_only && state->step + 1 == state->pipeline->steps.count);
    return join_bind(state->join);
}

PipelineBinding *pipeline_bind(PipelineBinder *state)
{
    PipelineBinding *binding = &state->binding;
    const Program *program = binding->binder->query->program;
    const Pipeline *pipeline = state->pipeline;
    assert(!binding->binder->job.awaited);
    if (state->approximate && !approximate_plan(state->approximate, pipeline))
        return NULL;
    for (; state->step < pipeline->steps.count; state->step++) {
        state->step_begun = !bind_step(state, &program->steps[pipeline->steps.first + state->step]);
        if (state->step_begun)
            return NULL;
        binding->scope.reach.domains = NULL;
    }
    return bind_ahead(&binding->scope, program->lists + pipeline->outputs.first, pipeline->outputs.count)
               ? binding
               : NULL;
}
