#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/set_operation.h"
#include "pg/planner/rewrite/grouping.h"

/*
 * A group of equal numbers shows the most digits that any has, and -0 only if all are. Those of the right
 * side are not returned, so they are given the form that leaves no trace.
 */
static i32 without_form(ProgramBuilder *builder, i32 value)
{
    ValueType type = emitted_type(builder, value);
    if (type == TYPE_EXACT)
        return emit_unary(builder, EXPR_TRIM_SCALE, value);
    i32 negative_zero = emit_convert(builder, emit_float(builder, -0.0), type);
    return emit_if(builder, emit_binary(builder, EXPR_EQ, value, negative_zero), negative_zero, value);
}

static void add_key(Lowering *lowering, StageDraft *stage, Node *key, List *right)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines)) {
        PipelineDraft *pipeline = lfirst(cell);
        i32 value = pipeline_value(pipeline, pipeline->view, key);
        bool hides_form = list_member_ptr(right, pipeline) && !equal_means_identical(key);
        values = lappend_int(values, hides_form ? without_form(lowering->builder, value) : value);
    }
    if (stage_append_input(stage, values) == NONE)
        lowering_fail(lowering, NULL);
    stage->key_count++;
}

static i32 count_side(Lowering *lowering, StageDraft *stage, List *right, bool counts_right)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines))
        values = lappend_int(values, list_member_ptr(right, lfirst(cell)) == counts_right
                                         ? emit_integer(lowering->builder, 1)
                                         : emit_null(lowering->builder, TYPE_EXACT));
    return lowering->obstacle
               ? NONE
               : stage_read(lowering, stage, 0, stage_add_aggregate(stage, AGGREGATE_COUNT, values));
}

static void keep_copies(PipelineDraft *pipeline, const TreeSet *set, List *right)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    bool intersects = set->operation == SETOP_INTERSECT;
    i32 in_right = count_side(pipeline->lowering, pipeline->stage, right, true);
    if (!intersects && !set->all) {
        pipeline_add_filter(pipeline, emit_with(builder, EXPR_EQ, in_right, 0), list_make1("except"));
        return;
    }
    i32 in_left = count_side(pipeline->lowering, pipeline->stage, right, false);
    i32 copies = intersects ? emit_lesser(builder, in_left, in_right)
                            : emit_binary(builder, EXPR_SUB, in_left, in_right);
    pipeline_add_filter(pipeline, emit_with(builder, EXPR_GT, copies, 0),
                        list_make1(intersects ? "intersect" : "except"));
    if (set->all)
        pipeline_add_repeat(pipeline, copies);
}

List *lower_set(Lowering *lowering, const Tree *tree)
{
    const TreeSet *set = &tree->set;
    List *pipelines = NIL, *right = NIL, *values = NIL;
    double rows = 0;
    ListCell *cell;
    foreach (cell, tree->members) {
        List *member = lower_tree(lowering, lfirst(cell));
        right = set->operation == SETOP_UNION ? NIL : member;
        pipelines = list_concat(pipelines, member);
        rows += ((Tree *)lfirst(cell))->rows;
    }

    StageDraft *stage = stage_create(STAGE_GROUPS, pipelines, rows);
    stage->names = column_names(tree->root, (Node *)set->columns);
    foreach (cell, set->binding ? lappend(list_copy(set->columns), set->binding->id) : set->columns) {
        add_key(lowering, stage, lfirst(cell), right);
        values = lappend_int(values, stage_read(lowering, stage, 0, stage->key_count - 1));
    }
    PipelineDraft *pipeline = pipeline_from_stage(lowering, stage, tree->root);
    pipeline->view = view_of(tree->root, scope_of_values(set->columns, values));
    if (set->operation != SETOP_UNION)
        keep_copies(pipeline, set, right);
    if (set->binding)
        pipeline->view = view_with(pipeline->view, bindings_join(pipeline, set->binding, llast_int(values)));
    return list_make1(pipeline);
}
