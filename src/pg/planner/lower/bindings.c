#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "pg/planner/emit/types.h"
#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/rewrite/grouping.h"

/* Equal numbers that print differently may give different results, so their forms are keys too. */
static List *key_values(PipelineDraft *pipeline, View view, List *exprs)
{
    List *values = NIL, *forms = NIL;
    ListCell *cell;
    foreach (cell, exprs) {
        i32 value = pipeline_value(pipeline, view, lfirst(cell));
        values = lappend_int(values, value);
        if (!equal_means_identical(lfirst(cell)))
            forms =
                lappend_int(forms, emit(pipeline->lowering->builder, EXPR_FORM, TYPE_EXACT, &value, 1, true));
    }
    return list_concat(values, forms);
}

/* The last column is the id: the row's position among the groups. */
static StageDraft *number_groups(Lowering *lowering, StageDraft *groups, PlannerInfo *root)
{
    StageDraft *stage =
        stage_create(STAGE_ROWS, list_make1(pipeline_from_stage(lowering, groups, root)), groups->rows);
    for (int key = 0; key < groups->key_count; key++)
        stage_append_input(stage, list_make1_int(stage_read(lowering, groups, 0, key)));
    stage_append_input(stage, list_make1_int(emit_row(lowering->builder, 0)));
    return stage;
}

static i32 id_column(const StageDraft *stage)
{
    return list_length(stage->types) - 1;
}

i32 bindings_collect(PipelineDraft *pipeline, View view, const Binding *binding, List *exprs)
{
    Lowering *lowering = pipeline->lowering;
    List *keys = key_values(pipeline, view, exprs), *columns = NIL;
    lowering->is_exact = true;
    lowering_note_correlations(lowering, binding->params);

    StageDraft *groups = stage_create(STAGE_GROUPS, pipeline_rerun(pipeline), binding->rows);
    groups->names = column_names(view.root, (Node *)exprs);
    groups->key_count = list_length(keys);
    ListCell *cell;
    foreach (cell, keys)
        columns = lappend_int(columns, stage_append_input(groups, list_make1_int(lfirst_int(cell))));
    if (list_member_int(columns, NONE))
        lowering_fail(lowering, NULL);

    StepDraft *step = step_create(
        STEP_INNER, lowering_remember(lowering, binding, number_groups(lowering, groups, view.root)));
    step->keys = keys;
    step->stage_keys = columns;
    step->nulls_match = true;
    step->names = groups->names;
    pipeline_add_step(pipeline, step);
    return stage_read(lowering, step->stage, list_length(pipeline->steps), id_column(step->stage));
}

static Scope *scope_of_binding(Lowering *lowering, const Binding *binding, i32 input)
{
    const StageDraft *stage = lowering_recall(lowering, binding);
    List *values = NIL;
    while (list_length(values) < list_length(binding->params))
        values = lappend_int(values, stage_read(lowering, stage, input, list_length(values)));
    return scope_of_values(lappend(list_copy(binding->params), binding->id),
                           lappend_int(values, stage_read(lowering, stage, input, id_column(stage))));
}

PipelineDraft *lower_bindings(Lowering *lowering, const Binding *binding, PlannerInfo *root)
{
    PipelineDraft *pipeline = pipeline_from_stage(lowering, lowering_recall(lowering, binding), root);
    pipeline->view = view_of(root, scope_of_binding(lowering, binding, 0));
    return pipeline;
}

Scope *bindings_join(PipelineDraft *pipeline, const Binding *binding, i32 id)
{
    StageDraft *stage = lowering_recall(pipeline->lowering, binding);
    return scope_of_binding(pipeline->lowering, binding,
                            pipeline_join_on(pipeline, STEP_INNER, id, stage, id_column(stage)));
}

i32 bindings_left_join(PipelineDraft *bindings, StageDraft *groups)
{
    return pipeline_join_on(bindings, STEP_LEFT,
                            stage_read(bindings->lowering, bindings->stage, 0, id_column(bindings->stage)),
                            groups, 0);
}
