#include "engine/ops/sink/sink_input.h"
#include "engine/bind/unify.h"

Node *sink_pipeline_node(const SinkInput *input, const SinkPipeline *pipeline, Node *node)
{
    return node_replace(pipeline->pass.graph, node, input->placeholders, pipeline->nodes,
                        input->placeholder_count);
}

SinkInput sink_input_of_relation(Binder *binder, const Relation *relation, Node *condition, SqlValue *columns,
                                 u32 width)
{
    SinkPipeline *pipeline = NEW(binder->query, SinkPipeline, 1);
    pipeline->pass = (Pass){&binder->graph, relation->positions};
    pass_filter(&pipeline->pass, relation->present);
    pass_filter(&pipeline->pass, condition);
    for (u32 i = 0; i < width; i++)
        pass_check(&pipeline->pass, columns[i].error);
    return (SinkInput){pipeline,
                       1,
                       columns,
                       width,
                       .expected_rows = (double)relation->most_rows,
                       .scanned_rows = relation->most_rows};
}

/* One node that stands for `nodes`, of which each pipeline has one. */
static Node *cover(Binder *binder, SinkInput *input, Node **nodes)
{
    u32 count = input->pipeline_count;
    i128 min = nodes[0]->min, max = nodes[0]->max;
    for (u32 i = 1; i < count; i++) {
        min = MIN(min, nodes[i]->min);
        max = MAX(max, nodes[i]->max);
    }
    if (count == 1 || min == max)
        return nodes[0];
    for (u32 i = 0; i < count; i++)
        input->pipelines[i].nodes[input->placeholder_count] = nodes[i];
    return input->placeholders[input->placeholder_count++] = node_defined(&binder->graph, min, max);
}

static SqlValue merge_column(Binder *binder, SinkInput *input, SqlValue *columns)
{
    u32 count = input->pipeline_count;
    Node **values = NEW(binder->query, Node *, 3 * count), **nulls = values + count,
         **displays = nulls + count;
    SqlValue merged = columns[0];
    for (u32 i = 0; i < count; i++) {
        pass_check(&input->pipelines[i].pass, columns[i].error);
        values[i] = columns[i].value;
        nulls[i] = columns[i].null;
        displays[i] = columns[i].display;
        merged.collation = merged.collation ? merged.collation : columns[i].collation;
    }
    merged.value = cover(binder, input, values);
    merged.null = cover(binder, input, nulls);
    merged.display = cover(binder, input, displays);
    merged.error = binder->no;
    return merged;
}

SinkInput sink_input_of_pipelines(PipelineBinding **bindings, const Span *outputs, u32 count, u32 key_count)
{
    Binder *binder = bindings[0]->binder;
    Query *query = binder->query;
    u32 width = outputs->count;
    SinkInput input = {NEW(query, SinkPipeline, count), count, NEW(query, SqlValue, width), width,
                       NEW(query, Node *, 3 * width)};
    for (u32 i = 0; i < count; i++) {
        input.pipelines[i] = (SinkPipeline){pass_copy(&bindings[i]->pass), NEW(query, Node *, 3 * width)};
        input.expected_rows += bindings[i]->expected_rows;
        input.scanned_rows += bindings[i]->pass.rows;
        input.multiplies |= bindings[i]->multiplies;
    }
    SqlValue *values = NEW(query, SqlValue, count);
    for (u32 k = 0; k < width; k++) {
        for (u32 i = 0; i < count; i++)
            values[i] = bind_expr(&bindings[i]->scope, query->program->lists[outputs[i].first + k]);
        (k < key_count ? sql_unify_as_keys : sql_unify)(binder, values, count);
        input.columns[k] = merge_column(binder, &input, values);
    }
    assert(!binder->job.awaited);
    const Relation *source = bindings[0]->inputs->relation;
    if (count == 1 && source && source->order && !input.multiplies && !bindings[0]->pass.rounds)
        input.ordered_source = source;
    return input;
}

SinkInput sink_input_where(const SinkInput *input, Node *condition)
{
    SinkInput narrowed = *input;
    narrowed.pipelines = NEW(input->pipelines->pass.graph->query, SinkPipeline, input->pipeline_count);
    for (u32 i = 0; i < input->pipeline_count; i++) {
        SinkPipeline *pipeline = &narrowed.pipelines[i];
        *pipeline = (SinkPipeline){pass_copy(&input->pipelines[i].pass), input->pipelines[i].nodes};
        pass_filter(&pipeline->pass, sink_pipeline_node(input, pipeline, condition));
    }
    return narrowed;
}

bool sink_column_is_transient(const SinkInput *input, const SqlValue *column)
{
    for (u32 i = 0; sql_is_text(column) && i < input->pipeline_count; i++)
        if (sink_pipeline_node(input, &input->pipelines[i], column->value)->is_transient)
            return true;
    return false;
}
