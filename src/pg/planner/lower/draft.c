/* Sources, pipelines and stages while they are being built. */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/lower/draft.h"

/* Past this many steps, filters are merged to leave room for joins. */
#define SEPARATE_FILTERS 32

void lowering_fail(Lowering *lowering, const char *obstacle)
{
    if (obstacle == NULL)
        obstacle = lowering->builder->obstacle ? lowering->builder->obstacle : "an unsupported expression";
    if (lowering->obstacle == NULL)
        lowering->obstacle = obstacle;
}

static bool note_call(Oid function, void *context)
{
    Lowering *lowering = context;
    lowering->calls = list_append_unique_oid(lowering->calls, function);
    return false;
}

static bool note_calls_within(Node *node, void *lowering)
{
    return node && (check_functions_in_node(node, note_call, lowering) ||
                    expression_tree_walker(node, note_calls_within, lowering));
}

void lowering_note_calls(Lowering *lowering, Node *expr)
{
    note_calls_within(expr, lowering);
}

void lowering_note_correlations(Lowering *lowering, List *params)
{
    ListCell *cell;
    foreach (cell, params) {
        int id = lfirst_node(Param, cell)->paramid;
        if (!bms_is_member(id, lowering->unbound_params))
            lowering->correlations = lappend(lowering->correlations, lfirst(cell));
        lowering->unbound_params = bms_add_member(lowering->unbound_params, id);
    }
}

List *lowering_correlations(const Lowering *lowering, const Bitmapset *ids)
{
    List *params = NIL;
    ListCell *cell;
    foreach (cell, lowering->correlations)
        if (bms_is_member(lfirst_node(Param, cell)->paramid, ids))
            params = lappend(params, lfirst(cell));
    return params;
}

SourceDraft *source_create(const Tree *tree)
{
    SourceDraft *source = palloc(sizeof(SourceDraft));
    int width = tree->kind == TREE_FEED
                    ? list_length(tree->path->pathtarget->exprs)
                    : tree->root->simple_rel_array[bms_singleton_member(tree->relids)]->max_attr;
    *source = (SourceDraft){
        .tree = tree,
        .places = (int *)palloc0((width + 1 - FirstLowInvalidHeapAttributeNumber) * sizeof(int)) -
                  FirstLowInvalidHeapAttributeNumber,
        .index = NONE};
    return source;
}

i32 source_column(Lowering *lowering, SourceDraft *source, int column, ValueType type)
{
    if (source->places[column] == 0) {
        source->columns = lappend_int(source->columns, column);
        source->types = lappend_int(source->types, type);
        source->places[column] = list_length(source->columns);
    }
    return emit_column(lowering->builder, 0, source->places[column] - 1, type);
}

static PipelineDraft *pipeline_create(PipelineDraft contents)
{
    PipelineDraft *pipeline = palloc(sizeof(PipelineDraft));
    *pipeline = contents;
    return pipeline;
}

PipelineDraft *pipeline_from_source(Lowering *lowering, SourceDraft *source)
{
    return pipeline_create((PipelineDraft){
        .lowering = lowering, .source = source, .gate = lowering->gate, .view.root = source->tree->root});
}

PipelineDraft *pipeline_from_stage(Lowering *lowering, StageDraft *stage, PlannerInfo *root)
{
    return pipeline_create(
        (PipelineDraft){.lowering = lowering, .stage = stage, .gate = lowering->gate, .view.root = root});
}

StepDraft *step_create(StepKind kind, StageDraft *stage)
{
    StepDraft *step = palloc(sizeof(StepDraft));
    *step =
        (StepDraft){.kind = kind, .condition = NONE, .stage = stage, .mark = NONE, .extreme_column = NONE};
    return step;
}

i32 pipeline_next_input(const PipelineDraft *pipeline)
{
    return list_length(pipeline->steps) + 1;
}

void pipeline_add_step(PipelineDraft *pipeline, StepDraft *step)
{
    if (list_member_int(step->keys, NONE) || list_member_int(step->stage_keys, NONE))
        lowering_fail(pipeline->lowering, NULL);
    pipeline->steps = lappend(pipeline->steps, step);
}

i32 pipeline_join_on(PipelineDraft *pipeline, StepKind kind, i32 key, StageDraft *stage, i32 column)
{
    StepDraft *step = step_create(kind, stage);
    step->keys = list_make1_int(key);
    step->stage_keys = list_make1_int(column);
    pipeline_add_step(pipeline, step);
    return list_length(pipeline->steps);
}

void pipeline_add_filter(PipelineDraft *pipeline, i32 condition, List *names)
{
    const StepDraft *last = list_length(pipeline->steps) >= SEPARATE_FILTERS ? llast(pipeline->steps) : NULL;
    if (last && last->kind == STEP_FILTER) {
        condition = emit_binary(pipeline->lowering->builder, EXPR_AND, last->condition, condition);
        names = list_union_ptr(last->names, names);
        pipeline->steps = list_delete_last(pipeline->steps);
    }
    if (condition == NONE)
        lowering_fail(pipeline->lowering, NULL);
    StepDraft *step = step_create(STEP_FILTER, NULL);
    step->condition = condition;
    step->names = names;
    pipeline_add_step(pipeline, step);
}

void pipeline_add_check(PipelineDraft *pipeline, i32 condition, const char *name)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    pipeline_add_filter(pipeline, emit_binary(builder, EXPR_REQUIRE, condition, emit_bool(builder, true)),
                        list_make1((void *)name));
}

i32 pipeline_add_repeat(PipelineDraft *pipeline, i32 count)
{
    StepDraft *step = step_create(STEP_REPEAT, NULL);
    step->keys = list_make1_int(count);
    pipeline->lowering->is_exact = true;
    pipeline_add_step(pipeline, step);
    return emit_row(pipeline->lowering->builder, list_length(pipeline->steps));
}

List *pipelines_yielding(List *pipelines)
{
    List *yielding = NIL;
    ListCell *cell;
    foreach (cell, pipelines)
        if (!((PipelineDraft *)lfirst(cell))->marks_only)
            yielding = lappend(yielding, lfirst(cell));
    return yielding;
}

List *pipelines_copy(List *pipelines)
{
    List *copy = NIL;
    ListCell *cell;
    foreach (cell, pipelines) {
        PipelineDraft *pipeline = pipeline_create(*(PipelineDraft *)lfirst(cell));
        pipeline->steps = list_copy(pipeline->steps);
        pipeline->joined_subqueries = list_copy(pipeline->joined_subqueries);
        copy = lappend(copy, pipeline);
    }
    return copy;
}

List *pipeline_rerun(const PipelineDraft *pipeline)
{
    List *copy = pipelines_copy(lappend(list_copy(pipeline->markers), (void *)pipeline));
    ListCell *cell;
    foreach (cell, copy) {
        PipelineDraft *own = lfirst(cell);
        own->outputs = NIL;
        own->marks_only = lnext(copy, cell) != NULL;
        own->passes_sideways = own->in_join_condition = false;
    }
    return copy;
}

StageDraft *stage_create(StageKind kind, List *pipelines, double rows)
{
    StageDraft *stage = palloc(sizeof(StageDraft));
    *stage = (StageDraft){.kind = kind, .pipelines = pipelines, .rows = rows, .limit = NONE, .index = NONE};
    return stage;
}

i32 stage_append_input(StageDraft *stage, List *values)
{
    if (list_member_int(values, NONE))
        return NONE;
    ListCell *pipeline, *value;
    forboth (pipeline, pipelines_yielding(stage->pipelines), value, values)
        ((PipelineDraft *)lfirst(pipeline))->outputs =
            lappend_int(((PipelineDraft *)lfirst(pipeline))->outputs, lfirst_int(value));
    const ProgramBuilder *builder = ((PipelineDraft *)linitial(stage->pipelines))->lowering->builder;
    stage->types = lappend_int(stage->types, emitted_type(builder, linitial_int(values)));
    stage->first_values = bms_add_member(stage->first_values, linitial_int(values));
    return list_length(stage->types) - 1;
}

/* Spares most new inputs a comparison with all those before them. */
static bool may_hold(const StageDraft *stage, List *values)
{
    return linitial_int(values) >= 0 && bms_is_member(linitial_int(values), stage->first_values);
}

static bool input_holds(List *pipelines, int input, List *values)
{
    ListCell *pipeline, *value;
    forboth (pipeline, pipelines, value, values)
        if (list_nth_int(((PipelineDraft *)lfirst(pipeline))->outputs, input) != lfirst_int(value))
            return false;
    return true;
}

i32 stage_add_column(StageDraft *stage, List *values)
{
    List *pipelines = pipelines_yielding(stage->pipelines);
    int count = may_hold(stage, values) ? list_length(stage->types) : 0;
    for (int i = 0; i < count; i++)
        if (input_holds(pipelines, i, values))
            return i;
    return stage_append_input(stage, values);
}

i32 stage_add_aggregate(StageDraft *stage, AggregateKind kind, List *values)
{
    List *pipelines = pipelines_yielding(stage->pipelines);
    int count = may_hold(stage, values) ? list_length(stage->aggregates) : 0;
    for (int i = 0; i < count; i++)
        if (list_nth_int(stage->aggregates, i) == (int)kind &&
            input_holds(pipelines, stage->key_count + i, values))
            return stage->key_count + i;
    i32 input = stage_append_input(stage, values);
    if (input != NONE)
        stage->aggregates = lappend_int(stage->aggregates, kind);
    return input;
}

i32 stage_read(Lowering *lowering, const StageDraft *stage, i32 input, i32 column)
{
    if (column == NONE || lowering->obstacle)
        return NONE;
    ValueType type = list_nth_int(stage->types, column);
    if (stage->kind == STAGE_GROUPS && column >= stage->key_count &&
        list_nth_int(stage->aggregates, column - stage->key_count) == AGGREGATE_COUNT)
        type = TYPE_EXACT;
    return emit_column(lowering->builder, input, column, type);
}
