#include "engine/ops/window/runs.h"

static Node *differs_from_last(Binder *binder, const Relation *relation, u32 key_count)
{
    Graph *graph = &binder->graph;
    Node *row = node_row(graph), *differs = binder->no;
    Node *last = node_greatest(graph, node_sub(graph, row, binder->yes), binder->no);
    for (const OrderKey *key = relation->order; key < relation->order + key_count; key++)
        for (u32 i = 0; i < key->digit_count; i++) {
            Node *before = node_replace(graph, key->digits[i], &row, &last, 1);
            differs = node_or(graph, differs, node_not(graph, node_equal(graph, key->digits[i], before)));
        }
    return differs;
}

Runs *runs_describe(Binder *binder, const Relation *relation, u32 key_count, i32 last_stage)
{
    Graph *graph = &binder->graph;
    assert(key_count <= relation->order_count);
    Runs *runs = NEW(binder->query, Runs, 1);
    *runs = (Runs){relation, last_stage};
    Node *differs = differs_from_last(binder, relation, key_count);
    if (node_is(differs, false) || relation->positions < 2)
        return runs;
    runs->firsts = ranked_bitmap_open(&binder->job, relation->positions, last_stage);
    Pass pass = {graph, relation->positions};
    pass_filter(&pass, node_or(graph, differs, node_equal(graph, node_row(graph), binder->no)));
    ranked_bitmap_set(runs->firsts, &pass, ACTION_SET_BIT, node_row(graph));
    job_add_pass(&binder->job, pass);
    ranked_bitmap_count(runs->firsts, &binder->job, graph);
    return runs;
}

Node *runs_number(Binder *binder, const Runs *runs, Node *position)
{
    Graph *graph = &binder->graph;
    if (!runs->firsts)
        return binder->no;
    Node *through = ranked_bitmap_before(runs->firsts, graph, node_add(graph, position, binder->yes));
    return node_greatest(graph, node_sub(graph, through, binder->yes), binder->no);
}

/* The position past the last row starts a run too. */
static void describe_starts(Binder *binder, Runs *runs)
{
    Graph *graph = &binder->graph;
    u64 rows = runs->relation->positions;
    runs->starts = job_buffer(&binder->job, BUFFER_WORKING, sizeof(i32), runs->last_stage);
    runs->starts->items = &runs->firsts->set_bits;
    Node *row = node_row(graph), *before = ranked_bitmap_before(runs->firsts, graph, row);
    Node *through = ranked_bitmap_before(runs->firsts, graph, node_add(graph, row, binder->yes));
    Pass pass = {graph, rows + 1};
    pass_filter(&pass, node_or(graph, node_less(graph, before, through),
                               node_equal(graph, row, node_constant(graph, rows))));
    pass_store_element(&pass, runs->starts, before, sizeof(i32), row);
    job_add_pass(&binder->job, pass);
}

Node *runs_start(Binder *binder, Runs *runs, Node *number)
{
    Graph *graph = &binder->graph;
    u64 rows = runs->relation->positions;
    if (!runs->firsts)
        return node_select(graph, node_less(graph, binder->no, number), node_constant(graph, rows),
                           binder->no);
    if (!runs->starts)
        describe_starts(binder, runs);
    Node *count = node_late(graph, &runs->firsts->set_bits, rows);
    number = node_least(graph, node_clamp(graph, number, 0, rows), count);
    return node_element(graph, runs->starts, number, sizeof(i32), 0, rows);
}
