/*
 * Lowers grouping: aggregates, DISTINCT aggregates, percentiles and grouping sets.
 *
 * Plain aggregates read the input. A DISTINCT aggregate or a percentile reads the input's groups by the keys
 * and its argument. All feed one stage, each giving NULL for the aggregates that are not its own.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/tree/estimate.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/flow.h"
#include "pg/planner/lower/group.h"

/* Pipelines that feed the stage of groups. */
typedef struct Feeder {
    Aggref *example; /* an aggregate that reads it; NULL for the plain ones */
    List *flow;
    StageDraft *stage; /* what the flow scans, if it is not the input */
} Feeder;

static bool is_percentile(const Aggref *aggref)
{
    return aggref->aggkind != AGGKIND_NORMAL;
}

static bool reads_from(const Aggref *aggref, const Feeder *feeder)
{
    const Aggref *example = feeder->example;
    if (!aggref->aggdistinct && !is_percentile(aggref))
        return example == NULL;
    return example && is_percentile(aggref) == is_percentile(example) && equal(aggref->args, example->args) &&
           equal(aggref->aggfilter, example->aggfilter);
}

static Feeder *find_feeder(List *feeders, const Aggref *aggref)
{
    ListCell *cell;
    foreach (cell, feeders)
        if (reads_from(aggref, lfirst(cell)))
            return lfirst(cell);
    return NULL;
}

static i32 key_value(const Grouping *grouping, Branch *branch, int key)
{
    List *join_keys = grouping->tree->group.join_keys;
    if (join_keys)
        return branch_key(branch, branch->view, list_nth(join_keys, key), false);
    return branch_value(branch, branch->view, list_nth(grouping->keys, key));
}

static i32 argument_value(Branch *branch, Aggref *aggref)
{
    lowering_note_calls(branch->lowering, (Node *)aggref);
    TranslationContext context = {branch, branch->view};
    Translator translator = translator_for(&context);
    return aggregate_argument(&translator, aggref);
}

/* A stage keyed as the grouping is. A branch without a view scans a stage that begins with those keys. */
static StageDraft *keyed_stage(Lowering *lowering, const Grouping *grouping, StageKind kind, List *flow,
                               double rows)
{
    StageDraft *stage = stage_create(kind, flow, rows);
    stage->key_count = list_length(grouping->keys);
    stage->names = column_names(grouping->tree->root, (Node *)grouping->keys);
    for (int key = 0; key < stage->key_count; key++) {
        List *values = NIL;
        ListCell *cell;
        foreach (cell, flow_yielding(flow)) {
            Branch *branch = lfirst(cell);
            values = lappend_int(values, branch->view.scopes ? key_value(grouping, branch, key)
                                                             : stage_read(lowering, branch->stage, 0, key));
        }
        if (stage_append_input(stage, values) == NONE)
            lowering_fail(lowering, NULL);
    }
    return stage;
}

static StageDraft *group_by_argument(Lowering *lowering, const Grouping *grouping, List *flow, Aggref *aggref)
{
    const Tree *tree = grouping->tree;
    List *keys = lappend(list_copy(grouping->keys), linitial_node(TargetEntry, aggref->args)->expr);
    StageDraft *stage =
        keyed_stage(lowering, grouping, STAGE_GROUPS, flow, estimate_groups(tree->input, keys));
    List *arguments = NIL, *ones = NIL;
    ListCell *cell;
    foreach (cell, flow_yielding(flow)) {
        arguments = lappend_int(arguments, argument_value(lfirst(cell), aggref));
        ones = lappend_int(ones, emit_integer(lowering->builder, 1));
    }
    if (stage_append_input(stage, arguments) == NONE)
        lowering_fail(lowering, NULL);
    stage->key_count++;
    stage->names = list_concat(stage->names, column_names(tree->root, (Node *)aggref->args));
    if (is_percentile(aggref))
        stage_append_input(stage, ones);
    stage->aggregates = is_percentile(aggref) ? list_make1_int(AGGREGATE_COUNT) : NIL;
    return stage;
}

static Feeder *feeder_create(Lowering *lowering, const Grouping *grouping, List *input, Aggref *aggref)
{
    Feeder *feeder = palloc0(sizeof(Feeder));
    feeder->flow = flow_copy(input);
    if (aggref == NULL || reads_from(aggref, feeder))
        return feeder;

    const Tree *tree = grouping->tree;
    feeder->example = aggref;
    feeder->stage = group_by_argument(lowering, grouping, feeder->flow, aggref);
    feeder->flow = list_make1(branch_from_stage(lowering, feeder->stage, tree->root));
    if (is_percentile(aggref)) {
        const StageDraft *counted = feeder->stage;
        feeder->stage = keyed_stage(lowering, grouping, STAGE_PERCENTILES, feeder->flow, tree->rows);
        for (int column = counted->key_count - 1; column <= counted->key_count; column++)
            stage_append_input(feeder->stage, list_make1_int(stage_read(lowering, counted, 0, column)));
        feeder->flow = list_make1(branch_from_stage(lowering, feeder->stage, tree->root));
    }
    return feeder;
}

static bool split_percentile(Branch *branch, StageDraft *percentiles, Aggref *aggref, AggregateSplit *split)
{
    TranslationContext context = {branch, branch->view};
    Translator translator = translator_for(&context);
    i32 fraction, continuous;
    if (!aggregate_percentile(&translator, aggref, &fraction, &continuous))
        return false;
    i32 column = percentiles->key_count + list_length(percentiles->aggregates) / 2;
    percentiles->aggregates = lappend_int(lappend_int(percentiles->aggregates, fraction), continuous);
    *split = (AggregateSplit){.aggref = aggref, .count = 1};
    split->parts[0] =
        (AggregatePart){AGGREGATE_MAX, stage_read(branch->lowering, percentiles, 0, column), aggref->aggtype};
    return split->parts[0].argument != NONE;
}

static bool split_in_branch(Branch *branch, const Feeder *feeder, Aggref *aggref, AggregateSplit *split)
{
    if (is_percentile(aggref))
        return split_percentile(branch, feeder->stage, aggref, split);
    i32 argument = feeder->stage
                       ? stage_read(branch->lowering, feeder->stage, 0, feeder->stage->key_count - 1)
                       : argument_value(branch, aggref);
    return argument != NONE && aggregate_split(branch->lowering->builder, aggref, argument, split);
}

static bool add_aggregate(Lowering *lowering, Grouping *grouping, const Feeder *feeder, int place)
{
    Aggref *aggref = list_nth(grouping->tree->group.aggregates, place);
    GroupedAggregate *aggregate = &grouping->aggregates[place];
    List *branches = flow_yielding(grouping->stage->branches);
    AggregateSplit *splits = palloc0(list_length(branches) * sizeof(AggregateSplit));
    for (int i = 0; i < list_length(branches); i++) {
        if (!list_member_ptr(feeder->flow, list_nth(branches, i)))
            continue;
        if (!split_in_branch(list_nth(branches, i), feeder, aggref, &splits[i]))
            return false;
        aggregate->split = splits[i];
    }

    for (int p = 0; p < aggregate->split.count; p++) {
        const AggregatePart *part = &aggregate->split.parts[p];
        i32 absent = emit_null(lowering->builder, emitted_type(lowering->builder, part->argument));
        if (part->kind == AGGREGATE_MIN || part->kind == AGGREGATE_MAX)
            absent = aggregate_recombined(lowering->builder, part, absent);
        List *values = NIL;
        for (int i = 0; i < list_length(branches); i++)
            values = lappend_int(values, splits[i].aggref ? splits[i].parts[p].argument : absent);
        if ((aggregate->columns[p] = stage_add_aggregate(grouping->stage, part->kind, values)) == NONE)
            return false;
    }
    return true;
}

static Grouping *grouping_create(const Tree *tree, List *keys, List *set)
{
    Grouping *grouping = palloc(sizeof(Grouping));
    *grouping = (Grouping){.tree = tree, .keys = keys, .set = set};
    grouping->aggregates = palloc0(list_length(tree->group.aggregates) * sizeof(GroupedAggregate));
    ListCell *cell;
    foreach (cell, tree->group.aggregates)
        expr_map_add(&grouping->places, lfirst(cell), foreach_current_index(cell));
    return grouping;
}

static double grouping_rows(const Grouping *grouping)
{
    return grouping->keys ? grouping->tree->rows : 1;
}

static Grouping *compute_groups(Lowering *lowering, Grouping *grouping, List *input)
{
    List *aggregates = grouping->tree->group.aggregates;
    List *feeders = aggregates ? NIL : list_make1(feeder_create(lowering, grouping, input, NULL));
    List *flow = NIL;
    ListCell *cell;
    foreach (cell, aggregates) {
        if (find_feeder(feeders, lfirst(cell)) == NULL)
            feeders = lappend(feeders, feeder_create(lowering, grouping, input, lfirst(cell)));
        /* Each has a stage, and an output for every other's aggregates. */
        if (list_length(feeders) > PROGRAM_MAX_STAGES) {
            lowering_fail(lowering, "too many DISTINCT aggregates and percentiles");
            break;
        }
    }
    foreach (cell, feeders)
        flow = list_concat(flow, ((Feeder *)lfirst(cell))->flow);

    grouping->stage = keyed_stage(lowering, grouping, STAGE_GROUPS, flow, grouping_rows(grouping));
    foreach (cell, aggregates)
        if (lowering->obstacle == NULL &&
            !add_aggregate(lowering, grouping, find_feeder(feeders, lfirst(cell)),
                           foreach_current_index(cell)))
            lowering_fail(lowering, NULL);
    return grouping;
}

/* `input` yields the parts of `finer`, perhaps after a join. */
static Grouping *combine_groups(Lowering *lowering, Grouping *grouping, List *input, const Grouping *finer)
{
    grouping->combined = true;
    grouping->stage = keyed_stage(lowering, grouping, STAGE_GROUPS, input, grouping_rows(grouping));
    for (int place = 0; place < list_length(grouping->tree->group.aggregates); place++) {
        GroupedAggregate *aggregate = &grouping->aggregates[place];
        aggregate->split = finer->aggregates[place].split;
        for (int p = 0; p < aggregate->split.count && lowering->obstacle == NULL; p++) {
            const AggregatePart *part = &aggregate->split.parts[p];
            List *values = NIL;
            ListCell *cell;
            foreach (cell, flow_yielding(input)) {
                Branch *branch = lfirst(cell);
                i32 value = branch_value(branch, branch->view, grouping_part(lowering, finer, place, p));
                values = lappend_int(values, aggregate_recombined(lowering->builder, part, value));
            }
            AggregateKind kind = part->kind == AGGREGATE_COUNT ? AGGREGATE_SUM : part->kind;
            if ((aggregate->columns[p] = stage_add_aggregate(grouping->stage, kind, values)) == NONE)
                lowering_fail(lowering, NULL);
        }
    }
    return grouping;
}

int grouping_find(const Grouping *grouping, const Aggref *aggref)
{
    const int *place = expr_map_find(&grouping->places, (const Node *)aggref);
    return place ? *place : NONE;
}

Node *grouping_part(Lowering *lowering, const Grouping *grouping, int aggregate, int part)
{
    i32 column = stage_read(lowering, grouping->stage, 0, grouping->aggregates[aggregate].columns[part]);
    return (Node *)part_column(bms_next_member(grouping->tree->input->relids, -1), aggregate, part,
                               column == NONE ? TYPE_EXACT : emitted_type(lowering->builder, column));
}

static i32 read_part(const Scope *scope, Lowering *lowering, int place, int part)
{
    const Grouping *grouping = scope->grouping;
    const GroupedAggregate *aggregate = &grouping->aggregates[place];
    i32 value = stage_read(lowering, grouping->stage, scope->input, aggregate->columns[part]);
    if (aggregate->split.parts[part].kind == AGGREGATE_COUNT && (grouping->combined || scope->input > 0))
        return emit_coalesce(lowering->builder, value, emit_integer(lowering->builder, 0));
    return value;
}

static i32 read_aggregate(const Scope *scope, Lowering *lowering, const Aggref *aggref)
{
    int place = grouping_find(scope->grouping, aggref);
    if (place == NONE || lowering->obstacle)
        return NONE;
    const AggregateSplit *split = &scope->grouping->aggregates[place].split;
    i32 parts[AGGREGATE_MAX_PARTS] = {0};
    for (int part = 0; part < split->count; part++)
        parts[part] = read_part(scope, lowering, place, part);
    return is_percentile(aggref) ? parts[0] : aggregate_finish(lowering->builder, split, parts);
}

/* GROUPING() has a bit for each argument, set if this grouping set lacks it. */
static i64 absent_keys(const Grouping *grouping, const GroupingFunc *call)
{
    i64 bits = 0;
    ListCell *cell;
    foreach (cell, call->refs)
        bits = bits << 1 | (grouping->tree->group.sets && !list_member_int(grouping->set, lfirst_int(cell)));
    return bits;
}

static i32 resolve_in_groups(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    const Grouping *grouping = scope->grouping;
    Lowering *lowering = branch->lowering;
    int place, part;
    if (is_part_column(node, &place, &part))
        return read_part(scope, lowering, place, part);
    if (IsA(node, Const))
        return NOT_A_LEAF;

    ListCell *cell;
    foreach (cell, grouping->keys)
        if (same_value(node, lfirst(cell)))
            return stage_read(lowering, grouping->stage, scope->input, foreach_current_index(cell));
    foreach (cell, grouping->tree->group.keys)
        if (same_value(node, lfirst(cell)))
            return emit_null(lowering->builder, value_type_of(exprType(node)));
    if (IsA(node, GroupingFunc))
        return emit_integer(lowering->builder, absent_keys(grouping, (GroupingFunc *)node));
    return IsA(node, Aggref) ? read_aggregate(scope, lowering, (Aggref *)node) : NOT_A_LEAF;
}

Scope *scope_of_groups(const Grouping *grouping, i32 input)
{
    return scope_create((Scope){.resolve = resolve_in_groups, .grouping = grouping, .input = input});
}

static List *flow_of_grouping(Lowering *lowering, const Grouping *grouping)
{
    Branch *branch = branch_from_stage(lowering, grouping->stage, grouping->tree->root);
    branch->view = view_of(grouping->tree->root, scope_of_groups(grouping, 0));
    return list_make1(branch);
}

/* Input that is read several times is scanned again, unless that would repeat the marking of a join. */
static List *flow_of_input(Lowering *lowering, const Tree *tree)
{
    List *flow = flow_of_tree(lowering, tree->input);
    if (aggregates_combine(tree->group.aggregates) || list_length(flow_yielding(flow)) == list_length(flow))
        return flow;
    return flow_of_stage(lowering, stage_create(STAGE_ROWS, flow, tree->input->rows), tree->input);
}

Grouping *grouping_of_tree(Lowering *lowering, const Tree *tree)
{
    List *input = flow_of_input(lowering, tree);
    Grouping *grouping = grouping_create(tree, tree->group.keys, NIL);
    if (tree->group.finer)
        return combine_groups(lowering, grouping, input,
                              lowering_recall(lowering, &tree->group.finer->group));
    return lowering_remember(lowering, &tree->group, compute_groups(lowering, grouping, input));
}

static List *keys_of_set(const TreeGroup *group, List *set)
{
    List *keys = NIL;
    ListCell *key, *ref;
    forboth (key, group->keys, ref, group->key_refs)
        if (lfirst_int(ref) == 0 || list_member_int(set, lfirst_int(ref)))
            keys = lappend(keys, lfirst(key));
    return keys;
}

/* Where the aggregates allow it, the input is grouped once, by all the keys, and each set combines that. */
static List *flow_of_sets(Lowering *lowering, const Tree *tree)
{
    const Grouping *finest =
        aggregates_combine(tree->group.aggregates) ? grouping_of_tree(lowering, tree) : NULL;
    List *input = finest ? flow_of_grouping(lowering, finest) : flow_of_input(lowering, tree);
    List *flow = NIL;
    ListCell *cell;
    foreach (cell, tree->group.sets) {
        Grouping *grouping = grouping_create(tree, keys_of_set(&tree->group, lfirst(cell)), lfirst(cell));
        if (finest == NULL) {
            compute_groups(lowering, grouping, input);
        } else if (list_length(grouping->keys) < list_length(finest->keys)) {
            combine_groups(lowering, grouping, flow_copy(input), finest);
        } else {
            grouping->stage = finest->stage;
            grouping->aggregates = finest->aggregates;
        }
        flow = list_concat(flow, flow_of_grouping(lowering, grouping));
    }
    return flow;
}

List *flow_of_group(Lowering *lowering, const Tree *tree)
{
    if (tree->group.sets)
        return flow_of_sets(lowering, tree);
    return flow_of_grouping(lowering, grouping_of_tree(lowering, tree));
}
