/* Brings a stage's pipelines to one form, so that its sink is planned once. */
#include "engine/ops/scan/binding.h"

Node *feeder_node(const Inflow *inflow, const Feeder *feeder, Node *node)
{
    return node_replace(feeder->pass.graph, node, inflow->placeholders, feeder->nodes,
                        inflow->placeholder_count);
}

Inflow inflow_of_relation(Run *run, const Relation *relation, Node *condition, Bound *inputs, u32 width)
{
    Feeder *feeder = NEW(run->query, Feeder, 1);
    feeder->pass = (Pass){&run->binder.graph, relation->positions};
    pass_filter(&feeder->pass, relation->present);
    pass_filter(&feeder->pass, condition);
    for (u32 i = 0; i < width; i++)
        pass_check(&feeder->pass, inputs[i].error);
    return (Inflow){feeder,
                    1,
                    inputs,
                    width,
                    .expected_rows = (double)relation->most_rows,
                    .scanned_rows = relation->most_rows};
}

/* One node that stands for `nodes`, of which each feeding pipeline has one. */
static Node *cover(Run *run, Inflow *inflow, Feeder **feeding, Node **nodes, u32 count)
{
    i128 min = nodes[0]->min, max = nodes[0]->max;
    for (u32 i = 1; i < count; i++) {
        min = MIN(min, nodes[i]->min);
        max = MAX(max, nodes[i]->max);
    }
    if (count == 1 || min == max)
        return nodes[0];
    for (u32 i = 0; i < count; i++)
        feeding[i]->nodes[inflow->placeholder_count] = nodes[i];
    return inflow->placeholders[inflow->placeholder_count++] = node_defined(&run->binder.graph, min, max);
}

static Bound merge_input(Run *run, Inflow *inflow, Feeder **feeding, Bound *bounds, u32 count)
{
    Node **values = NEW(run->query, Node *, 3 * count), **nulls = values + count, **displays = nulls + count;
    Bound merged = bounds[0];
    for (u32 i = 0; i < count; i++) {
        pass_check(&feeding[i]->pass, bounds[i].error);
        values[i] = bounds[i].value;
        nulls[i] = bounds[i].null;
        displays[i] = bounds[i].display;
        merged.collation = merged.collation ? merged.collation : bounds[i].collation;
    }
    merged.value = cover(run, inflow, feeding, values, count);
    merged.null = cover(run, inflow, feeding, nulls, count);
    merged.display = cover(run, inflow, feeding, displays, count);
    merged.error = run->binder.no;
    return merged;
}

Inflow inflow_of_stage(Run *run, const Stage *stage)
{
    Query *query = run->query;
    const Program *program = query->program;
    u32 most = stage->pipelines.count, count = 0;
    Inflow inflow = {NEW(query, Feeder, most), most};
    Feeder **feeding = NEW(query, Feeder *, most);
    Bound *bounds = NULL; /* input by input, with one for each feeding pipeline */
    for (u32 i = 0; i < most; i++) {
        const Pipeline *pipeline = &program->pipelines[stage->pipelines.first + i];
        Flow *flow = pipeline_bind(run, pipeline);
        inflow.feeders[i] = (Feeder){flow->pass, pipeline->marks_only};
        if (pipeline->marks_only)
            continue;
        inflow.width = pipeline->outputs.count;
        bounds = bounds ? bounds : NEW(query, Bound, (u64)inflow.width * most);
        for (u32 k = 0; k < inflow.width; k++)
            bounds[k * most + count] = bind_expr(&flow->scope, program->lists[pipeline->outputs.first + k]);
        inflow.feeders[i].nodes = NEW(query, Node *, 3 * inflow.width);
        feeding[count++] = &inflow.feeders[i];
        inflow.expected_rows += flow->expected_rows;
        inflow.scanned_rows += flow->pass.rows;
        inflow.multiplies |= flow->multiplies;
    }

    inflow.inputs = NEW(query, Bound, inflow.width);
    inflow.placeholders = NEW(query, Node *, 3 * inflow.width);
    for (u32 k = 0; k < inflow.width; k++) {
        bool is_key = stage->kind == STAGE_GROUPS && k < (u32)stage->key_count;
        (is_key ? bounds_unify_as_keys : bounds_unify)(&run->binder, bounds + (u64)k * most, count);
        inflow.inputs[k] = merge_input(run, &inflow, feeding, bounds + (u64)k * most, count);
    }
    return inflow;
}
