#include "engine/ops/group/groups.h"

#include "engine/ops/group/group_plan.h"

#define FREE_ARRAY_ENTRIES (1 << 16)

typedef struct Groups {
    Binder *binder;
    const SinkInput *input;
    GroupPlan plan;
    Relation *relation;
    GroupSink grouping; /* over the input's columns */
    double estimated_groups;
} Groups;

static void plan_columns(Groups *groups, u32 key_count, const i32 *aggregates, u64 most_rows)
{
    Binder *binder = groups->binder;
    const SinkInput *input = groups->input;
    Relation *relation = groups->relation = NEW(binder->query, Relation, 1);
    groups->plan = (GroupPlan){binder, most_rows, .input_error = binder->no};
    relation->width = input->width;
    relation->columns = NEW(binder->query, SqlValue, input->width);
    for (u32 i = 0; i < input->width; i++)
        relation->columns[i] = i < key_count ? group_plan_key(&groups->plan, &input->columns[i])
                                             : group_plan_aggregate(&groups->plan, aggregates[i - key_count],
                                                                    &input->columns[i]);
    relation->present = key_count ? group_plan_presence(&groups->plan) : binder->yes;
}

/* An array's cost is in clearing and scanning it, so it must not be much longer than its input or output. */
static u64 array_entries(const Groups *groups)
{
    const GroupPlan *plan = &groups->plan;
    if (plan->text_count || plan->word_count > 1)
        return 0;
    if (plan->word_count == 0)
        return 1;
    double worthwhile =
        MAX(FREE_ARRAY_ENTRIES, MAX(2 * groups->input->expected_rows,
                                    8 * MIN(groups->estimated_groups, groups->input->expected_rows)));
    u64 affordable = job_room(&groups->binder->job) / sizeof(u64) / plan->accumulator_count;
    return (double)plan->combinations <= worthwhile &&
                   plan->combinations <= MIN(affordable, MAX_GROUP_ENTRIES)
               ? plan->combinations
               : 0;
}

static void plan_hashing(Groups *groups)
{
    const GroupPlan *plan = &groups->plan;
    Graph *graph = &plan->binder->graph;
    GroupSink *grouping = &groups->grouping;
    Node **key = grouping->key = NEW(graph->query, Node *, 2 * plan->text_count + plan->word_count);
    for (u32 i = 0; i < plan->text_count; i++) {
        Node *text = plan->texts[i].input;
        *key++ = node_op(graph, OP_LOW_HALF, text, NULL, NULL);
        *key++ = node_op(graph, OP_HIGH_HALF, text, NULL, NULL);
        grouping->position =
            node_op(graph, OP_HASH, grouping->position, node_op(graph, OP_TEXT_HASH, text, NULL, NULL), NULL);
    }
    for (u32 i = 0; i < plan->word_count; i++) {
        *key++ = plan->words[i].input;
        grouping->position = node_op(graph, OP_HASH, grouping->position, plan->words[i].input, NULL);
    }
    grouping->shape.text_keys = plan->text_count;
    grouping->shape.key_words = key - grouping->key;
}

static void plan_grouping(Groups *groups)
{
    const GroupPlan *plan = &groups->plan;
    GroupSink *grouping = &groups->grouping;
    *grouping = (GroupSink){.table.capacity = array_entries(groups),
                            .position = plan->binder->no,
                            .accumulators = plan->accumulators,
                            .accumulator_count = plan->accumulator_count,
                            .expected_groups = MIN(groups->estimated_groups, groups->input->expected_rows),
                            .expected_rows = groups->input->expected_rows};
    if (!grouping->table.capacity)
        plan_hashing(groups);
    else if (plan->word_count)
        grouping->position = plan->words->input;
    grouping->shape.stride = grouping->shape.key_words + plan->accumulator_count;
}

/* Replaces the plan's placeholders by reads of the table. */
static void read_from_table(const Groups *groups, Buffer *entries)
{
    const GroupPlan *plan = &groups->plan;
    Graph *graph = &plan->binder->graph;
    GroupShape shape = groups->grouping.shape;
    u32 count = 0, offset = 0;
    Node **from = NEW(graph->query, Node *, 2 * (shape.stride + 1)), **to = from + shape.stride + 1;
    for (u32 i = 0; i < plan->text_count; i++)
        from[count++] = plan->texts[i].stored;
    for (u32 i = 0; i < plan->word_count; i++)
        from[count++] = plan->words[i].stored;
    for (u32 i = 0; i < plan->accumulator_count; i++)
        from[count++] = plan->accumulated[i];

    Node *entry = node_element_address(graph, node_address(graph, entries), node_row(graph),
                                       shape.stride * sizeof(u64));
    for (u32 i = 0; i < count; i++) {
        bool is_position = shape.key_words == 0 && i < plan->word_count;
        u32 width = is_position ? 0 : from[i]->wide ? sizeof(Text) : sizeof(u64);
        to[i] = is_position ? node_row(graph)
                            : node_load(graph, entry, offset, width, from[i]->min, from[i]->max);
        offset += width;
    }

    Relation *relation = groups->relation;
    graph_substitute(graph, from, to, count);
    relation->present = node_substituted(graph, relation->present);
    for (SqlValue *column = relation->columns; column < relation->columns + relation->width; column++)
        *column = sql_substituted(plan->binder, *column);
}

static GroupSink *grouping_for(const Groups *groups, const SinkPipeline *pipeline)
{
    Query *query = groups->binder->query;
    const GroupSink *common = &groups->grouping;
    GroupSink *own = NEW(query, GroupSink, 1);
    *own = *common;
    own->position = sink_pipeline_node(groups->input, pipeline, common->position);
    own->key = NEW(query, Node *, common->shape.key_words);
    for (u32 i = 0; i < common->shape.key_words; i++)
        own->key[i] = sink_pipeline_node(groups->input, pipeline, common->key[i]);
    own->accumulators = NEW(query, Accumulator, common->accumulator_count);
    for (u32 i = 0; i < common->accumulator_count; i++)
        own->accumulators[i] =
            (Accumulator){common->accumulators[i].kind,
                          sink_pipeline_node(groups->input, pipeline, common->accumulators[i].value)};
    return own;
}

static bool is_stored_as_it_comes(const GroupsRequest *request, u32 column)
{
    return column >= request->key_count && request->aggregates[column - request->key_count] == AGGREGATE_ONLY;
}

static KeptTexts *plan_keeping(Groups *groups, const GroupsRequest *request)
{
    const SinkInput *input = groups->input;
    u32 count = 0;
    for (u32 i = 0; i < input->width; i++) {
        bool is_key = i < request->key_count;
        if ((is_key || is_stored_as_it_comes(request, i)) &&
            sink_column_is_transient(input, &input->columns[i])) {
            groups->grouping.shape.keeps_texts |= is_key;
            count++;
        }
    }
    return count ? kept_texts_describe(&groups->binder->graph, count * groups->grouping.expected_groups)
                 : NULL;
}

static void keep_aggregated_texts(Pass *pass, GroupSink *grouping, const GroupsRequest *request,
                                  const SinkPipeline *pipeline, const KeptTexts *kept)
{
    const SinkInput *input = request->input;
    for (u32 i = 0; i < input->width; i++) {
        if (!is_stored_as_it_comes(request, i) || !sql_is_text(&input->columns[i]))
            continue;
        Node *text = sink_pipeline_node(input, pipeline, input->columns[i].value),
             *copy = pass_keep(pass, text, kept->store);
        for (Accumulator *own = grouping->accumulators;
             own < grouping->accumulators + grouping->accumulator_count; own++)
            own->value = node_replace(pass->graph, own->value, &text, &copy, 1);
    }
}

Relation *groups_describe(Binder *binder, const GroupsRequest *request, GroupsSink *sink)
{
    const SinkInput *input = request->input;
    Groups groups = {binder, input, .estimated_groups = request->estimated_groups};
    plan_columns(&groups, request->key_count, request->aggregates, sink->most_rows);
    plan_grouping(&groups);
    KeptTexts *kept = plan_keeping(&groups, request);
    Pass *passes = NEW(binder->query, Pass, input->pipeline_count);
    for (u32 i = 0; i < input->pipeline_count; i++) {
        const SinkPipeline *pipeline = &input->pipelines[i];
        passes[i] = pass_copy(&pipeline->pass);
        pass_check(&passes[i], sink_pipeline_node(input, pipeline, groups.plan.input_error));
        GroupSink *grouping = grouping_for(&groups, pipeline);
        if (kept)
            keep_aggregated_texts(&passes[i], grouping, request, pipeline, kept);
        pass_add(&passes[i], (Action){ACTION_GROUP, .grouping = grouping});
    }
    sink->entries = job_sink_buffer(&binder->job, BUFFER_WORKING, binder->last_use);
    job_add(&binder->job, (Task){TASK_GROUPS, passes, input->pipeline_count, .groups = sink, .kept = kept});
    read_from_table(&groups, sink->entries);
    return groups.relation;
}
