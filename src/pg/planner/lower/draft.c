/* Sources, pipelines and stages while they are being built. */
#include "postgres.h"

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

SourceDraft *source_create(const Tree *tree)
{
    SourceDraft *source = palloc(sizeof(SourceDraft));
    int width = tree->kind == TREE_FEED
                    ? list_length(tree->path->pathtarget->exprs)
                    : tree->root->simple_rel_array[bms_singleton_member(tree->relids)]->max_attr;
    *source = (SourceDraft){.tree = tree, .places = palloc0((width + 1) * sizeof(int)), .index = NONE};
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

static Branch *branch_create(Branch contents)
{
    Branch *branch = palloc(sizeof(Branch));
    *branch = contents;
    return branch;
}

Branch *branch_from_source(Lowering *lowering, SourceDraft *source)
{
    return branch_create((Branch){.lowering = lowering, .source = source, .view.root = source->tree->root});
}

Branch *branch_from_stage(Lowering *lowering, StageDraft *stage, PlannerInfo *root)
{
    return branch_create((Branch){.lowering = lowering, .stage = stage, .view.root = root});
}

StepDraft *step_create(StepKind kind, StageDraft *stage)
{
    StepDraft *step = palloc(sizeof(StepDraft));
    *step = (StepDraft){.kind = kind, .condition = NONE, .stage = stage, .mark = NONE};
    return step;
}

i32 branch_next_input(const Branch *branch)
{
    return list_length(branch->steps) + 1;
}

void branch_add_step(Branch *branch, StepDraft *step)
{
    if (list_member_int(step->keys, NONE) || list_member_int(step->stage_keys, NONE))
        lowering_fail(branch->lowering, NULL);
    branch->steps = lappend(branch->steps, step);
}

void branch_add_filter(Branch *branch, i32 condition, List *names)
{
    const StepDraft *last = list_length(branch->steps) >= SEPARATE_FILTERS ? llast(branch->steps) : NULL;
    if (last && last->kind == STEP_FILTER) {
        condition = emit_binary(branch->lowering->builder, EXPR_AND, last->condition, condition);
        names = list_union_ptr(last->names, names);
        branch->steps = list_delete_last(branch->steps);
    }
    if (condition == NONE)
        lowering_fail(branch->lowering, NULL);
    StepDraft *step = step_create(STEP_FILTER, NULL);
    step->condition = condition;
    step->names = names;
    branch_add_step(branch, step);
}

List *flow_yielding(List *flow)
{
    List *yielding = NIL;
    ListCell *cell;
    foreach (cell, flow)
        if (!((Branch *)lfirst(cell))->marks_only)
            yielding = lappend(yielding, lfirst(cell));
    return yielding;
}

List *flow_copy(List *flow)
{
    List *copy = NIL;
    ListCell *cell;
    foreach (cell, flow) {
        Branch *branch = branch_create(*(Branch *)lfirst(cell));
        branch->steps = list_copy(branch->steps);
        branch->joined_subqueries = list_copy(branch->joined_subqueries);
        copy = lappend(copy, branch);
    }
    return copy;
}

StageDraft *stage_create(StageKind kind, List *flow, double rows)
{
    StageDraft *stage = palloc(sizeof(StageDraft));
    *stage = (StageDraft){.kind = kind, .branches = flow, .rows = rows, .limit = NONE, .index = NONE};
    return stage;
}

i32 stage_append_input(StageDraft *stage, List *values)
{
    if (list_member_int(values, NONE))
        return NONE;
    ListCell *branch, *value;
    forboth (branch, flow_yielding(stage->branches), value, values)
        ((Branch *)lfirst(branch))->outputs =
            lappend_int(((Branch *)lfirst(branch))->outputs, lfirst_int(value));
    const ProgramBuilder *builder = ((Branch *)linitial(stage->branches))->lowering->builder;
    stage->types = lappend_int(stage->types, emitted_type(builder, linitial_int(values)));
    stage->first_values = bms_add_member(stage->first_values, linitial_int(values));
    return list_length(stage->types) - 1;
}

/* Spares most new inputs a comparison with all those before them. */
static bool may_hold(const StageDraft *stage, List *values)
{
    return linitial_int(values) >= 0 && bms_is_member(linitial_int(values), stage->first_values);
}

static bool input_holds(List *branches, int input, List *values)
{
    ListCell *branch, *value;
    forboth (branch, branches, value, values)
        if (list_nth_int(((Branch *)lfirst(branch))->outputs, input) != lfirst_int(value))
            return false;
    return true;
}

i32 stage_add_column(StageDraft *stage, List *values)
{
    List *branches = flow_yielding(stage->branches);
    int count = may_hold(stage, values) ? list_length(stage->types) : 0;
    for (int i = 0; i < count; i++)
        if (input_holds(branches, i, values))
            return i;
    return stage_append_input(stage, values);
}

i32 stage_add_aggregate(StageDraft *stage, AggregateKind kind, List *values)
{
    List *branches = flow_yielding(stage->branches);
    int count = may_hold(stage, values) ? list_length(stage->aggregates) : 0;
    for (int i = 0; i < count; i++)
        if (list_nth_int(stage->aggregates, i) == (int)kind &&
            input_holds(branches, stage->key_count + i, values))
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
    ValueType type =
        list_nth_int(stage->types, stage->kind == STAGE_PERCENTILES ? Min(column, stage->key_count) : column);
    if (stage->kind == STAGE_GROUPS && column >= stage->key_count &&
        list_nth_int(stage->aggregates, column - stage->key_count) == AGGREGATE_COUNT)
        type = TYPE_EXACT;
    return emit_column(lowering->builder, input, column, type);
}
