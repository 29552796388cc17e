#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "pg/planner/emit/neighbours.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/lower/aggregate_source.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/ordered.h"
#include "pg/planner/lower/sort.h"
#include "pg/planner/tree/estimate.h"

/* A percentile counts its values before it sorts them, if that leaves at most this share of the rows. */
#define MOST_COUNTED_PER_ROW 0.25

static bool is_plain(const Aggref *aggref)
{
    return aggref == NULL || (!aggref->aggdistinct && !aggregate_is_ordered(aggref));
}

/* That the engine applies. */
static List *distinct_of(const Aggref *aggref)
{
    return aggref->aggdistinct && !aggregate_is_foreign(aggref) ? aggref->aggdistinct : NIL;
}

static List *order_of(const Aggref *aggref)
{
    return aggregate_is_foreign(aggref) ? NIL : aggref->aggdistinct ? aggref->aggdistinct : aggref->aggorder;
}

static bool same_order(const Aggref *a, const Aggref *b)
{
    ListCell *of_a, *of_b;
    forboth (of_a, order_of(a), of_b, order_of(b)) {
        SortGroupClause *x = lfirst(of_a), *y = lfirst(of_b);
        if (x->sortop != y->sortop || x->nulls_first != y->nulls_first ||
            !equal(get_sortgroupclause_expr(x, a->args), get_sortgroupclause_expr(y, b->args)))
            return false;
    }
    return list_length(order_of(a)) == list_length(order_of(b));
}

static bool reads_from(const Aggref *aggref, const AggregateSource *source)
{
    const Aggref *example = source->example;
    if (is_plain(aggref) || example == NULL)
        return is_plain(aggref) && example == NULL;
    if (aggregate_is_foreign(aggref) || aggregate_is_foreign(example))
        return aggregate_is_foreign(aggref) && aggregate_is_foreign(example) &&
               aggregate_follows_input_order(aggref) == aggregate_follows_input_order(example);
    if (aggref->aggkind != example->aggkind ||
        aggregate_is_ordered(aggref) != aggregate_is_ordered(example) ||
        !aggref->aggdistinct != !example->aggdistinct || !equal(aggref->aggfilter, example->aggfilter) ||
        !same_order(aggref, example))
        return false;
    bool is_mode = aggref->aggkind != AGGKIND_NORMAL && aggref->aggdirectargs == NIL;
    return (!is_mode || source->weight != NONE) &&
           (!aggref->aggdistinct || equal(aggregate_operands(aggref), aggregate_operands(example)));
}

bool aggregates_share_source(Aggref *first, const Aggref *second)
{
    return first == second ||
           reads_from(second, &(AggregateSource){is_plain(first) ? NULL : first, .weight = NONE});
}

AggregateSource *aggregate_source_find(List *sources, const Aggref *aggref)
{
    ListCell *cell;
    foreach (cell, sources)
        if (reads_from(aggref, lfirst(cell)))
            return lfirst(cell);
    return NULL;
}

static i32 key_value(const Tree *tree, List *keys, PipelineDraft *pipeline, int key)
{
    if (pipeline->view.scopes == NIL)
        return stage_read(pipeline->lowering, pipeline->stage, 0, key);
    if (tree->group.join_keys)
        return pipeline_key(pipeline, pipeline->view, list_nth(tree->group.join_keys, key), false);
    return pipeline_value(pipeline, pipeline->view, list_nth(keys, key));
}

StageDraft *keyed_stage(Lowering *lowering, const Tree *tree, List *keys, StageKind kind, List *pipelines,
                        double rows)
{
    StageDraft *stage = stage_create(kind, pipelines, rows);
    stage->key_count = kind == STAGE_GROUPS ? list_length(keys) : 0;
    stage->names = column_names(tree->root, (Node *)keys);
    for (int key = 0; key < list_length(keys); key++) {
        List *values = NIL;
        ListCell *cell;
        foreach (cell, pipelines_yielding(pipelines))
            values = lappend_int(values, key_value(tree, keys, lfirst(cell), key));
        foreach (cell, kind == STAGE_GROUPS && !tree->group.join_keys ? values : NIL)
            lfirst_int(cell) = grouped_form(lowering->builder, lfirst_int(cell), list_nth(keys, key));
        if (stage_append_input(stage, values) == NONE)
            lowering_fail(lowering, NULL);
    }
    return stage;
}

/* An operand of NULL stands for the aggregate's argument. Returns the new column. */
static i32 append_operand(Lowering *lowering, StageDraft *stage, const Aggref *aggref, Node *operand)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines))
        values = lappend_int(values, pipeline_operand(lfirst(cell), aggref, operand));
    Node *key = operand || aggregate_row_fields(aggref) ? operand : linitial(aggregate_operands(aggref));
    foreach (cell, key && stage->kind == STAGE_GROUPS ? values : NIL)
        lfirst_int(cell) = grouped_form(lowering->builder, lfirst_int(cell), key);
    i32 column = stage_append_input(stage, values);
    if (column == NONE)
        lowering_fail(lowering, NULL);
    return column;
}

static double distinct_rows(const Tree *tree, List *keys, const Aggref *aggref)
{
    List *fields = aggregate_row_fields(aggref);
    return estimate_groups(tree->input, list_concat_copy(keys, fields ? fields : aggregate_operands(aggref)));
}

static void group_by_operands(Lowering *lowering, const Tree *tree, List *keys, AggregateSource *source,
                              List *operands)
{
    const Aggref *aggref = source->example;
    StageDraft *stage =
        keyed_stage(lowering, tree, keys, STAGE_GROUPS, source->pipelines, distinct_rows(tree, keys, aggref));
    ListCell *cell;
    foreach (cell, operands)
        append_operand(lowering, stage, aggref, lfirst(cell));
    stage->key_count += list_length(operands);
    stage->names = list_concat(stage->names, column_names(tree->root, (Node *)aggref->args));
    source->stage = stage;
    source->pipelines = list_make1(pipeline_from_stage(lowering, stage, tree->root));
}

/*
 * Makes the source's pipeline, which scans such groups, look like one over the input's rows: it knows the
 * keys, the operands and the FILTER.
 */
static void name_operands(Lowering *lowering, const AggregateSource *source, List *operands)
{
    PipelineDraft *pipeline = linitial(source->pipelines);
    List *names = NIL, *values = NIL;
    ListCell *cell;
    foreach (cell, operands) {
        if (IsA(lfirst(cell), Const))
            continue;
        names = lappend(names, lfirst(cell));
        values = lappend_int(
            values, stage_read(lowering, source->stage, 0, source->key_count + foreach_current_index(cell)));
    }
    if (source->example->aggfilter) {
        names = lappend(names, source->example->aggfilter);
        values = lappend_int(values, stage_read(lowering, source->stage, 0, source->stage->key_count - 1));
    }
    pipeline->view = view_of(pipeline->view.root, scope_of_values(names, values));
}

static bool counts_first(const Tree *tree, List *keys, const Aggref *aggref)
{
    if (aggref->aggkind == AGGKIND_NORMAL || aggregate_is_foreign(aggref))
        return false;
    Node *value = linitial(aggregate_operands(aggref));
    return aggref->aggdirectargs == NIL ||
           (group_key_obstacle(value, linitial_node(SortGroupClause, aggref->aggorder)->eqop) == NULL &&
            distinct_rows(tree, keys, aggref) <= MOST_COUNTED_PER_ROW * tree->input->rows);
}

static void add_sort_keys(Lowering *lowering, StageDraft *sorted, List *keys, const Aggref *aggref)
{
    ListCell *cell;
    foreach (cell, keys)
        stage_group_by(lowering, sorted, foreach_current_index(cell), lfirst(cell), NULL);
    foreach (cell, order_of(aggref)) {
        SortGroupClause clause = *lfirst_node(SortGroupClause, cell);
        Node *key = get_sortgroupclause_expr(&clause, aggref->args);
        clause.nulls_first &= aggref->aggkind == AGGKIND_NORMAL;
        stage_sort_by(lowering, sorted, append_operand(lowering, sorted, aggref, key), key, &clause);
        sorted->names = list_concat(
            sorted->names, column_names(((PipelineDraft *)linitial(sorted->pipelines))->view.root, key));
    }
}

static void sort_rows(Lowering *lowering, const Tree *tree, List *keys, AggregateSource *source)
{
    const Aggref *aggref = source->example;
    bool counts = counts_first(tree, keys, aggref);
    List *operands = lappend(aggregate_operands(aggref), makeBoolConst(true, false));
    if (counts || distinct_of(aggref))
        group_by_operands(lowering, tree, keys, source, operands);
    StageDraft *groups = source->stage;
    StageDraft *sorted = keyed_stage(lowering, tree, keys, STAGE_ROWS, source->pipelines,
                                     groups ? groups->rows : tree->input->rows);
    if (groups)
        name_operands(lowering, source, operands);
    add_sort_keys(lowering, sorted, keys, aggref);
    if (aggregate_follows_input_order(aggref))
        stage_keep_input_order(sorted);
    if (counts && lowering->obstacle == NULL) {
        List *ones = NIL;
        while (list_length(ones) < list_length(pipelines_yielding(groups->pipelines)))
            ones = lappend_int(ones, emit_integer(lowering->builder, 1));
        i32 count = stage_read(lowering, groups, 0, stage_add_aggregate(groups, AGGREGATE_COUNT, ones));
        source->weight = stage_append_input(sorted, list_make1_int(count));
    }

    ProgramBuilder *builder = lowering->builder;
    PipelineDraft *pipeline = pipeline_from_stage(lowering, sorted, tree->root);
    pipeline_add_filter(
        pipeline,
        emit_binary(builder, EXPR_EQ, emit_row(builder, 0), emit_own_run(builder, source->key_count).first),
        list_make1("first of group"));
    source->stage = sorted;
    source->pipelines = list_make1(pipeline);
    lowering->is_exact = true;
}

AggregateSource *aggregate_source_create(Lowering *lowering, const Tree *tree, List *keys, List *input,
                                         Aggref *aggref)
{
    AggregateSource *source = palloc(sizeof(AggregateSource));
    *source = (AggregateSource){is_plain(aggref) ? NULL : aggref, pipelines_copy(input), NULL,
                                list_length(keys), NONE};
    if (source->example && aggregate_is_ordered(aggref))
        sort_rows(lowering, tree, keys, source);
    else if (source->example)
        group_by_operands(lowering, tree, keys, source,
                          lappend(list_copy(aggregate_row_fields(aggref)), NULL));
    return source;
}

static i32 ordered_value(const AggregateSource *source, PipelineDraft *pipeline, const Aggref *aggref)
{
    Lowering *lowering = pipeline->lowering;
    RowRange group = emit_own_run(lowering->builder, source->key_count);
    lowering_note_calls(lowering, (Node *)aggref);
    if (aggref->aggkind == AGGKIND_NORMAL)
        return stored_list(source->stage, aggref, group);
    i32 value = stage_read(lowering, source->stage, 0, source->key_count);
    return value == NONE ? NONE
                         : ranked_value(pipeline, aggref, value,
                                        stage_read(lowering, source->stage, 0, source->weight), group);
}

static bool split_into_lists(const AggregateSource *source, PipelineDraft *pipeline, Aggref *aggref,
                             AggregateSplit *split)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    i32 included = stored_operand(source->stage, aggref, makeBoolConst(true, false));
    *split = (AggregateSplit){aggref};
    ListCell *cell;
    foreach (cell, aggregate_listed_values(aggref)) {
        i32 list = emit_list(builder, stored_operand(source->stage, aggref, lfirst(cell)), included,
                             emit_own_run(builder, source->key_count));
        if (list == NONE)
            return false;
        split->parts[split->count++] = (AggregatePart){AGGREGATE_ONLY, list, BYTEAOID};
    }
    return true;
}

bool aggregate_source_split(const AggregateSource *source, PipelineDraft *pipeline, Aggref *aggref,
                            AggregateSplit *split)
{
    if (aggregate_is_foreign(aggref))
        return split_into_lists(source, pipeline, aggref, split);
    if (aggregate_is_ordered(aggref)) {
        *split = (AggregateSplit){
            aggref, 1, {{AGGREGATE_ONLY, ordered_value(source, pipeline, aggref), aggref->aggtype}}};
        return split->parts[0].argument != NONE;
    }
    if (source->stage == NULL)
        return pipeline_split(pipeline, aggref, split);
    i32 argument = stage_read(pipeline->lowering, source->stage, 0, source->stage->key_count - 1);
    return argument != NONE && aggregate_split(pipeline->lowering->builder, aggref, argument, split);
}
