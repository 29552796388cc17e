/* All of a grouping's AggregateSources feed one stage, each giving NULL for the aggregates that are not its
 * own. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/aggregate_source.h"
#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/ordered.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/tree/estimate.h"

#define SCANNED_PER_STORED_ROW 8

static bool add_aggregate(Lowering *lowering, Grouping *grouping, const AggregateSource *source, int place)
{
    Aggref *aggref = list_nth(grouping->tree->group.aggregates, place);
    GroupedAggregate *aggregate = &grouping->aggregates[place];
    aggregate->source = source;
    List *yielding = pipelines_yielding(grouping->stage->pipelines);
    AggregateSplit *splits = palloc0(list_length(yielding) * sizeof(AggregateSplit));
    for (int i = 0; i < list_length(yielding); i++) {
        if (!list_member_ptr(source->pipelines, list_nth(yielding, i)))
            continue;
        if (!aggregate_source_split(source, list_nth(yielding, i), aggref, &splits[i]))
            return false;
        aggregate->split = splits[i];
    }

    for (int p = 0; p < aggregate->split.count; p++) {
        const AggregatePart *part = &aggregate->split.parts[p];
        i32 absent = emit_null(lowering->builder, emitted_type(lowering->builder, part->argument));
        if (part->kind == AGGREGATE_MIN || part->kind == AGGREGATE_MAX)
            absent = aggregate_recombined(lowering->builder, part, absent);
        List *values = NIL;
        for (int i = 0; i < list_length(yielding); i++)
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

static bool has_no_keys_of_its_own(const Grouping *grouping)
{
    return list_length(grouping->keys) == (grouping->tree->group.binding != NULL);
}

/* Such a grouping has a group even without rows, and PostgreSQL tests the fractions for that too. */
static List *check_fractions(Lowering *lowering, const Grouping *grouping)
{
    PipelineDraft *pipeline = pipeline_from_stage(lowering, NULL, grouping->tree->root);
    pipeline->marks_only = true;
    ListCell *cell;
    foreach (cell, has_no_keys_of_its_own(grouping) ? grouping->tree->group.aggregates : NIL) {
        Node *requirement = fraction_requirement(pipeline->view.root, lfirst(cell));
        if (requirement)
            pipeline_add_check(pipeline, pipeline_value(pipeline, pipeline->view, requirement), "no error");
    }
    return pipeline->steps ? list_make1(pipeline) : NIL;
}

static Grouping *compute_groups(Lowering *lowering, Grouping *grouping, List *input)
{
    List *aggregates = grouping->tree->group.aggregates;
    List *sources =
        aggregates
            ? NIL
            : list_make1(aggregate_source_create(lowering, grouping->tree, grouping->keys, input, NULL));
    List *pipelines = NIL;
    ListCell *cell;
    foreach (cell, aggregates) {
        if (aggregate_source_find(sources, lfirst(cell)) == NULL)
            sources = lappend(sources, aggregate_source_create(lowering, grouping->tree, grouping->keys,
                                                               input, lfirst(cell)));
        /* Each has a stage, and an output for every other's aggregates. */
        if (list_length(sources) > PROGRAM_MAX_STAGES) {
            lowering_fail(lowering, "too many DISTINCT and ordered aggregates");
            break;
        }
    }
    foreach (cell, sources)
        pipelines = list_concat(pipelines, ((AggregateSource *)lfirst(cell))->pipelines);
    pipelines = list_concat(pipelines, check_fractions(lowering, grouping));
    grouping->stage = keyed_stage(lowering, grouping->tree, grouping->keys, STAGE_GROUPS, pipelines,
                                  grouping_rows(grouping));
    foreach (cell, aggregates)
        if (lowering->obstacle == NULL &&
            !add_aggregate(lowering, grouping, aggregate_source_find(sources, lfirst(cell)),
                           foreach_current_index(cell)))
            lowering_fail(lowering, NULL);
    return grouping;
}

/* `input` yields the parts of `finer`, perhaps after a join. */
static Grouping *combine_groups(Lowering *lowering, Grouping *grouping, List *input, const Grouping *finer)
{
    grouping->combined = true;
    grouping->stage =
        keyed_stage(lowering, grouping->tree, grouping->keys, STAGE_GROUPS, input, grouping_rows(grouping));
    for (int place = 0; place < list_length(grouping->tree->group.aggregates); place++) {
        GroupedAggregate *aggregate = &grouping->aggregates[place];
        aggregate->split = finer->aggregates[place].split;
        for (int p = 0; p < aggregate->split.count && lowering->obstacle == NULL; p++) {
            const AggregatePart *part = &aggregate->split.parts[p];
            List *values = NIL;
            ListCell *cell;
            foreach (cell, pipelines_yielding(input)) {
                PipelineDraft *pipeline = lfirst(cell);
                i32 value =
                    pipeline_value(pipeline, pipeline->view, grouping_part(lowering, finer, place, p));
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

static const AggregateSplit *read_parts(const Scope *scope, Lowering *lowering, int place, i32 *parts)
{
    const AggregateSplit *split = &scope->grouping->aggregates[place].split;
    for (int part = 0; part < split->count; part++)
        parts[part] = read_part(scope, lowering, place, part);
    return split;
}

static i32 read_aggregate(const Scope *scope, Lowering *lowering, const Aggref *aggref)
{
    int place = grouping_find(scope->grouping, aggref);
    if (place == NONE || lowering->obstacle)
        return NONE;
    i32 parts[AGGREGATE_MAX_PARTS] = {0};
    return aggregate_finish(lowering->builder, read_parts(scope, lowering, place, parts), parts);
}

/*
 * (array_agg(x ORDER BY y))[1] is how SQL asks for a group's first value. It is read from the sorted rows,
 * where a lookup would have the backend build every array.
 */
static i32 read_element(const Scope *scope, Lowering *lowering, const SubscriptingRef *reference)
{
    const Grouping *grouping = scope->grouping;
    const Aggref *aggref = (const Aggref *)reference->refexpr;
    Datum subscript;
    int place = IsA(aggref, Aggref) ? grouping_find(grouping, aggref) : NONE;
    if (place == NONE || lowering->obstacle || aggregate_rule(aggref)->family != FAMILY_ARRAY ||
        reference->reflowerindexpr || reference->refassgnexpr ||
        list_length(reference->refupperindexpr) != 1 ||
        !constant_datum(linitial(reference->refupperindexpr), &subscript) || DatumGetInt32(subscript) < 1)
        return NOT_A_LEAF;

    const AggregateSource *source = grouping->aggregates[place].source;
    i32 element = stored_element(source->stage, aggref, emit_own_run(lowering->builder, source->key_count),
                                 DatumGetInt32(subscript));
    if (element == NONE)
        return NONE;
    i32 absent = emit_null(lowering->builder, emitted_type(lowering->builder, element));
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(grouping->stage->pipelines))
        values = lappend_int(values, list_member_ptr(source->pipelines, lfirst(cell)) ? element : absent);
    return stage_read(lowering, grouping->stage, scope->input,
                      stage_add_aggregate(grouping->stage, AGGREGATE_ONLY, values));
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

static i32 resolve_in_groups(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    const Grouping *grouping = scope->grouping;
    Lowering *lowering = pipeline->lowering;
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
    if (IsA(node, SubscriptingRef))
        return read_element(scope, lowering, (SubscriptingRef *)node);
    if (IsA(node, GroupingFunc))
        return emit_integer(lowering->builder, absent_keys(grouping, (GroupingFunc *)node));
    return IsA(node, Aggref) ? read_aggregate(scope, lowering, (Aggref *)node) : NOT_A_LEAF;
}

Scope *scope_of_groups(const Grouping *grouping, i32 input)
{
    return scope_create((Scope){.resolve = resolve_in_groups, .grouping = grouping, .input = input});
}

static void check_sums(PipelineDraft *pipeline, const Scope *groups)
{
    Lowering *lowering = pipeline->lowering;
    ListCell *cell;
    foreach (cell, groups->grouping->tree->group.aggregates) {
        i32 parts[AGGREGATE_MAX_PARTS] = {0};
        if (lowering->obstacle || !aggregate_may_overflow(lfirst(cell)))
            continue;
        const AggregateSplit *split = read_parts(groups, lowering, foreach_current_index(cell), parts);
        pipeline_add_check(pipeline, aggregate_fits(lowering->builder, split, parts), "no error");
    }
}

/* A binding has its one group whether or not it has rows. */
static List *lower_grouping(Lowering *lowering, const Grouping *grouping)
{
    PlannerInfo *root = grouping->tree->root;
    const Binding *binding = grouping->tree->group.binding;
    if (binding && has_no_keys_of_its_own(grouping)) {
        PipelineDraft *pipeline = lower_bindings(lowering, binding, root);
        Scope *groups = scope_of_groups(grouping, bindings_left_join(pipeline, grouping->stage));
        pipeline->view = view_with(pipeline->view, groups);
        check_sums(pipeline, groups);
        return list_make1(pipeline);
    }
    PipelineDraft *pipeline = pipeline_from_stage(lowering, grouping->stage, root);
    Scope *groups = scope_of_groups(grouping, 0);
    pipeline->view = view_of(root, groups);
    check_sums(pipeline, groups);
    if (binding)
        pipeline->view = view_with(
            pipeline->view, bindings_join(pipeline, binding, stage_read(lowering, grouping->stage, 0, 0)));
    return list_make1(pipeline);
}

static bool is_read_again(const TreeGroup *group)
{
    ListCell *cell;
    foreach (cell, group->aggregates)
        if (!aggregates_share_source(linitial(group->aggregates), lfirst(cell)))
            return true;
    return list_length(group->sets) > 1;
}

static bool keeps_few_rows(List *pipelines, double rows)
{
    double scanned = 0;
    ListCell *cell;
    foreach (cell, pipelines) {
        const PipelineDraft *pipeline = lfirst(cell);
        scanned += pipeline->source  ? pipeline->source->tree->rows
                   : pipeline->stage ? pipeline->stage->rows
                                     : 1;
    }
    return scanned > SCANNED_PER_STORED_ROW * rows;
}

/* Input that is read several times is scanned again, unless that would mark a join again or keep few rows. */
static List *lower_input(Lowering *lowering, const Tree *tree)
{
    List *pipelines = lower_tree(lowering, tree->input);
    if (aggregates_combine(tree->group.aggregates))
        return pipelines;
    bool marks = list_length(pipelines_yielding(pipelines)) < list_length(pipelines);
    if (marks || (is_read_again(&tree->group) && keeps_few_rows(pipelines, tree->input->rows)))
        return lower_stored(lowering, pipelines, tree->input);
    return pipelines;
}

Grouping *grouping_of_tree(Lowering *lowering, const Tree *tree)
{
    List *input = lower_input(lowering, tree);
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

static bool is_finer(const Grouping *finer, const Grouping *grouping)
{
    return list_length(finer->keys) > list_length(grouping->keys) &&
           list_difference_ptr(grouping->keys, finer->keys) == NIL;
}

static int compare_key_counts(const ListCell *a, const ListCell *b)
{
    return list_length(((Grouping *)lfirst(b))->keys) - list_length(((Grouping *)lfirst(a))->keys);
}

/* The input is grouped once, by all the keys. Each set then combines the coarsest groups that have its keys.
 */
static void combine_sets(Lowering *lowering, const Tree *tree, List *groupings)
{
    const Grouping *finest = grouping_of_tree(lowering, tree);
    List *by_size = list_copy(groupings);
    list_sort(by_size, compare_key_counts);
    for (int i = 0; i < list_length(by_size); i++) {
        Grouping *grouping = list_nth(by_size, i);
        const Grouping *finer = finest;
        for (int earlier = 0; earlier < i; earlier++)
            if (is_finer(list_nth(by_size, earlier), grouping))
                finer = list_nth(by_size, earlier);
        if (is_finer(finer, grouping)) {
            combine_groups(lowering, grouping, lower_grouping(lowering, finer), finer);
        } else {
            grouping->stage = finest->stage;
            grouping->aggregates = finest->aggregates;
        }
    }
}

static List *lower_sets(Lowering *lowering, const Tree *tree)
{
    List *groupings = NIL, *pipelines = NIL;
    ListCell *cell;
    foreach (cell, tree->group.sets)
        groupings =
            lappend(groupings, grouping_create(tree, keys_of_set(&tree->group, lfirst(cell)), lfirst(cell)));
    if (aggregates_combine(tree->group.aggregates)) {
        combine_sets(lowering, tree, groupings);
    } else {
        List *input = lower_input(lowering, tree);
        foreach (cell, groupings)
            compute_groups(lowering, lfirst(cell), input);
    }
    foreach (cell, groupings)
        pipelines = list_concat(pipelines, lower_grouping(lowering, lfirst(cell)));
    return pipelines;
}

List *lower_group(Lowering *lowering, const Tree *tree)
{
    if (tree->group.sets)
        return lower_sets(lowering, tree);
    return lower_grouping(lowering, grouping_of_tree(lowering, tree));
}
