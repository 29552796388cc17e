#include "engine/ir/pass.h"

void pass_add(Pass *pass, Action action)
{
    assert(!pass_grouping(pass));
    PUSH(pass->graph->query, pass->actions, pass->action_count, action);
}

/* The parts of a conjunction become filters of their own, so that later ones see fewer rows. */
void pass_filter(Pass *pass, Node *condition)
{
    if (node_is_conjunction(condition)) {
        pass_filter(pass, condition->args[0]);
        pass_filter(pass, condition->args[1]);
    } else if (!node_is(condition, true)) {
        pass_add(pass, (Action){ACTION_FILTER, condition});
    }
}

void pass_check(Pass *pass, Node *error)
{
    if (!node_is(error, false))
        pass_add(pass, (Action){ACTION_CHECK, error});
}

void pass_store(Pass *pass, Node *address, u32 offset, u32 width, Node *value)
{
    if (width > sizeof(i64)) {
        pass_store(pass, address, offset, 8, node_op(pass->graph, OP_LOW_HALF, value, NULL, NULL));
        pass_store(pass, address, offset + 8, 8, node_op(pass->graph, OP_HIGH_HALF, value, NULL, NULL));
    } else if (width) {
        pass_add(pass, (Action){ACTION_STORE, value, address, .offset = offset, .width = width});
    }
}

void pass_store_element(Pass *pass, Buffer *array, Node *index, u32 width, Node *value)
{
    Graph *graph = pass->graph;
    pass_store(pass, node_element_address(graph, node_address(graph, array), index, width), 0, width, value);
}

Node *pass_append(Pass *pass, Node *capacity, Node *cursors)
{
    assert(capacity->uniform && (!cursors || cursors->uniform));
    Node *position = node_defined(pass->graph, 0, MAX_ROWS);
    pass_add(pass, (Action){ACTION_APPEND, capacity, cursors, .result = position});
    return position;
}

Node *pass_keep(Pass *pass, Node *text, Node *store)
{
    if (!text->is_transient)
        return text;
    Node *copy = store ? node_defined(pass->graph, I128_MIN, I128_MAX) : NULL;
    pass_add(pass, (Action){ACTION_KEEP, text, store, .result = copy});
    return copy;
}

Pass pass_copy(const Pass *pass)
{
    Pass copy = *pass;
    copy.action_count = 0;
    for (u32 i = 0; i < pass->action_count; i++)
        pass_add(&copy, pass->actions[i]);
    return copy;
}

static void number_column(Pass *pass, ScanColumn *column)
{
    Query *query = pass->graph->query;
    if (!column || column->visit == pass->graph->visits)
        return;
    column->visit = pass->graph->visits;
    column->number = PUSH(query, pass->columns, pass->column_count, column);
}

static void number_node(Pass *pass, Node *node)
{
    if (!node || node->visit == pass->graph->visits)
        return;
    node->visit = pass->graph->visits;
    for (int i = 0; i < 3 && !node->uniform; i++)
        number_node(pass, node->args[i]);
    number_column(pass, node->uniform ? NULL : node->column);
    node->number = PUSH(pass->graph->query, pass->nodes, pass->node_count, node);
}

static void number_action(Pass *pass, const Action *action)
{
    Node *operands[] = {action->value, action->address, action->result, action->condition, action->error};
    for (size_t i = 0; i < sizeof operands / sizeof(Node *); i++)
        number_node(pass, operands[i]);
    const GroupSink *grouping = action->grouping;
    if (!grouping)
        return;
    number_node(pass, grouping->position);
    for (u32 i = 0; i < grouping->shape.key_words; i++)
        number_node(pass, grouping->key[i]);
    for (u32 i = 0; i < grouping->accumulator_count; i++)
        number_node(pass, grouping->accumulators[i].value);
}

void pass_number(Pass *pass)
{
    pass->graph->visits++;
    pass->node_count = pass->column_count = 0;
    for (u32 i = 0; i < pass->filter_count; i++)
        number_column(pass, pass->filters[i].column);
    for (u32 i = 0; i < pass->action_count; i++)
        number_action(pass, &pass->actions[i]);
    if (pass->node_count > PASS_MAX_NODES)
        query_decline(pass->graph->query, DECLINE_INEXACT, "a pipeline has over %d operations",
                      PASS_MAX_NODES);
}

bool pass_skips_segment(const Pass *pass, u64 segment)
{
    for (const ScanFilter *filter = pass->filters; filter < pass->filters + pass->filter_count; filter++) {
        CodeRange range = filter->column->view->ranges[segment];
        i128 high = filter->kind == SCAN_RANGE ? filter->high : (i128)filter->low + filter->size - 1;
        if ((filter->kind == SCAN_RANGE || filter->kind == SCAN_BITMAP) &&
            (range.max < filter->low || range.min > high))
            return true;
    }
    return false;
}
