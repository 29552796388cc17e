/* The sink that groups rows: in an array where the keys are dense enough, otherwise in a hash table. */
#include "engine/ops/group/group_plan.h"
#include "engine/stage/group_table.h"

#define FREE_ARRAY_ENTRIES (1 << 16)

typedef struct Groups {
    Run *run;
    const Inflow *inflow;
    GroupPlan plan;
    Relation *relation;
    Grouping grouping; /* over the inflow's inputs */
    double estimated_groups;
} Groups;

static void plan_columns(Groups *groups, u32 key_count, const i32 *aggregates, u64 most_rows)
{
    Binder *binder = &groups->run->binder;
    const Inflow *inflow = groups->inflow;
    Relation *relation = groups->relation = NEW(binder->query, Relation, 1);
    groups->plan = (GroupPlan){binder, most_rows, .input_error = binder->no};
    relation->width = inflow->width;
    relation->columns = NEW(binder->query, Bound, inflow->width);
    for (u32 i = 0; i < inflow->width; i++)
        relation->columns[i] = i < key_count ? group_plan_key(&groups->plan, &inflow->inputs[i])
                                             : group_plan_aggregate(&groups->plan, aggregates[i - key_count],
                                                                    &inflow->inputs[i]);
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
        MAX(FREE_ARRAY_ENTRIES, MAX(2 * groups->inflow->expected_rows,
                                    8 * MIN(groups->estimated_groups, groups->inflow->expected_rows)));
    u64 affordable = query_room(groups->run->query) / sizeof(u64) / plan->accumulator_count;
    return (double)plan->combinations <= worthwhile &&
                   plan->combinations <= MIN(affordable, MAX_GROUP_ENTRIES)
               ? plan->combinations
               : 0;
}

static void plan_hashing(Groups *groups)
{
    const GroupPlan *plan = &groups->plan;
    Graph *graph = &plan->binder->graph;
    Grouping *grouping = &groups->grouping;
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
    Grouping *grouping = &groups->grouping;
    *grouping = (Grouping){.table.capacity = array_entries(groups),
                           .position = plan->binder->no,
                           .accumulators = plan->accumulators,
                           .accumulator_count = plan->accumulator_count,
                           .expected_groups = MIN(groups->estimated_groups, groups->inflow->expected_rows),
                           .expected_rows = groups->inflow->expected_rows};
    if (!grouping->table.capacity)
        plan_hashing(groups);
    else if (plan->word_count)
        grouping->position = plan->words->input;
    grouping->shape.stride = grouping->shape.key_words + plan->accumulator_count;
}

/* Replaces the plan's placeholders by reads of the table. */
static void read_from_table(const Groups *groups)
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

    Node *entry = node_element_address(graph, groups->grouping.table.entries, node_row(graph),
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
    for (Bound *column = relation->columns; column < relation->columns + relation->width; column++)
        *column = bound_substituted(plan->binder, *column);
}

Relation *groups_collect(Run *run, const Inflow *inflow, u32 key_count, const i32 *aggregates,
                         double estimated_groups)
{
    Groups groups = {run, inflow, .estimated_groups = estimated_groups};
    GroupFilling filling;
    /* A join may make more rows than the sums were given room for. */
    for (u64 rows = inflow->multiplies ? MAX(4 * inflow->scanned_rows, 1 << 24) : inflow->scanned_rows;;
         rows = filling.rows) {
        plan_columns(&groups, key_count, aggregates, 1ULL << bits_for(rows));
        plan_grouping(&groups);
        filling =
            (GroupFilling){run, inflow, &groups.grouping, groups.plan.input_error, groups.plan.most_rows};
        group_table_fill(&filling);
        if (filling.rows <= filling.most_rows)
            break;
        query_free(run->query, groups.grouping.table.entries);
    }
    read_from_table(&groups);
    groups.relation->positions = filling.positions;
    groups.relation->most_rows = key_count ? MIN(filling.positions, filling.rows) : 1;
    return groups.relation;
}
