#include "engine/ops/join/repeat.h"
#include "engine/bind/expr.h"
#include "engine/ops/scan/scan_filters.h"
#include "engine/runtime/ask.h"

#define MAX_REPETITIONS 0x7ffffffe
#define GUESSED_REPETITIONS 8

/* A series that nothing precedes is a pass over its own rows, which all threads share. */
static void count_rows(PipelineBinding *binding, Node *count, Input *input)
{
    Binder *binder = binding->binder;
    if (count->min > MAX_ROWS)
        query_decline(binder->query, DECLINE_INEXACT, "a series has over 2^40 rows");
    binding->pass.rows = (u64)count->min;
    binding->expected_rows = (double)count->min;
    input->row = node_clamp(&binder->graph, node_row(&binder->graph), 0, MAX(count->min, 1) - 1);
}

static void count_down(PipelineBinding *binding, Node *count, Input *input)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    count = binder_fit(binder, count, 0, MAX_REPETITIONS);
    if (count->wide)
        count = node_ranged(graph, OP_LOW_HALF, count, NULL, NULL, count->min, count->max);
    pipeline_check(binding, binder_take_raised(binder));
    Node *left = node_defined(graph, 1, MAX(count->max, 2));
    pass_add(&binding->pass, (Action){ACTION_PROBE, count, NULL, binder->yes, binder->no, left});
    binding->multiplies = true;
    binding->expected_rows *= (double)MAX(count->min, MIN(count->max, GUESSED_REPETITIONS));
    input->row = node_greatest(graph, node_sub(graph, count, left), binder->no);
}

bool repeat_bind(PipelineBinding *binding, const Step *step, Input *input)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    SqlValue times =
        sql_short(binder, bind_expr(&binding->scope, binder->query->program->lists[step->keys.first]));
    if (binder->job.awaited)
        return false;
    if (times.scale)
        query_malformed(binder->query, "a count with decimals");
    pipeline_check(binding, times.error);
    Node *count = node_select(graph, times.null, binder->no, node_greatest(graph, times.value, binder->no));
    bool leads = input == binding->inputs + 1 && !binding->pass.table && !binding->inputs->relation;
    *input = (Input){.matched = binder->yes};
    (leads && node_is_constant(count) && !binding->has_effects ? count_rows : count_down)(binding, count,
                                                                                          input);
    return true;
}
