/*
 * An aggregate is planned as for a group, so that both follow the same rules. Each accumulator then becomes a
 * difference of prefix sums or, where subtracting would be wrong, a walk of a range tree.
 */
#include "engine/ops/window/frames.h"
#include "engine/ops/group/group_plan.h"

typedef struct FrameRanges {
    Neighbours *neighbours;
    const Range *ranges;
    u32 range_count;
} FrameRanges;

static Node *sum_before(const FrameRanges *frame, Node *value, Node *position)
{
    Graph *graph = &frame->neighbours->binder->graph;
    if (node_is_constant(value))
        return node_is(value, 1) ? position : node_op(graph, OP_MUL, position, value, NULL);
    return prefix_sum_before(graph, neighbours_prefix_sums(frame->neighbours, value, NULL), position);
}

/* The result has the range of `word`, which stands for the accumulator. */
static Node *sum_over(const FrameRanges *frame, Node *value, const Node *word)
{
    Graph *graph = &frame->neighbours->binder->graph;
    Node *added = NULL, *taken = NULL;
    for (const Range *range = frame->ranges; range < frame->ranges + frame->range_count; range++) {
        Node *through = sum_before(frame, value, range->end),
             *before = sum_before(frame, value, range->first);
        added = added ? node_op(graph, OP_ADD, added, through, NULL) : through;
        taken = taken ? node_op(graph, OP_ADD, taken, before, NULL) : before;
    }
    return node_ranged(graph, OP_SUB, added, taken, NULL, word->min, word->max);
}

static Node *fold_over(const FrameRanges *frame, Op fold, Node *value, const Node *word)
{
    Binder *binder = frame->neighbours->binder;
    Graph *graph = &binder->graph;
    Node *tree = node_address(graph, neighbours_range_tree(frame->neighbours, fold, value));
    Node *so_far = binder->no;
    for (u32 i = 0; i < frame->range_count; i++) {
        Node *range = range_operand(graph, frame->ranges[i], frame->neighbours->relation->positions);
        so_far = node_ranged(graph, fold, tree, range, so_far, word->min, word->max);
    }
    return so_far;
}

SqlValue frame_aggregate(Neighbours *neighbours, AggregateKind kind, const SqlValue *input,
                         const Range *ranges, u32 range_count)
{
    Binder *binder = neighbours->binder;
    FrameRanges frame = {neighbours, ranges, range_count};
    GroupPlan plan = {binder, 1ULL << bits_for(neighbours->relation->positions), .input_error = input->error};
    plan.position =
        node_clamp(&binder->graph, node_row(&binder->graph), 0, MAX(neighbours->relation->positions, 1) - 1);
    SqlValue result = group_plan_aggregate(&plan, kind, input);
    neighbours_check(neighbours, plan.input_error);

    Node **totals = NEW(binder->query, Node *, plan.accumulator_count);
    for (u32 i = 0; i < plan.accumulator_count; i++) {
        const Accumulator *accumulator = &plan.accumulators[i];
        totals[i] = accumulator->kind == ACCUMULATE_ADD
                        ? sum_over(&frame, accumulator->value, plan.accumulated[i])
                        : fold_over(&frame, OP_RANGE_MAX + (accumulator->kind - ACCUMULATE_MAX),
                                    accumulator->value, plan.accumulated[i]);
    }
    graph_substitute(&binder->graph, plan.accumulated, totals, plan.accumulator_count);
    return sql_substituted(binder, result);
}
