/* Lowers each node of a tree to the open pipelines that yield its rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/join.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/set_operation.h"
#include "pg/planner/lower/transfer.h"
#include "pg/planner/lower/window.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/params.h"

void *lowering_recall(const Lowering *lowering, const void *key)
{
    for (int i = 0; i < list_length(lowering->lowered_once); i += 2)
        if (list_nth(lowering->lowered_once, i) == key)
            return list_nth(lowering->lowered_once, i + 1);
    return NULL;
}

void *lowering_remember(Lowering *lowering, const void *key, void *value)
{
    lowering->lowered_once = lappend(lappend(lowering->lowered_once, (void *)key), value);
    return value;
}

StageDraft *stage_of_rows(List *pipelines, const Tree *tree)
{
    StageDraft *stage = stage_create(STAGE_ROWS, pipelines, tree->rows);
    stage->has_ordered_input = tree->is_ordered;
    return stage;
}

PipelineDraft *lower_stage_scan(Lowering *lowering, StageDraft *stage, const Tree *tree)
{
    PipelineDraft *pipeline = pipeline_from_stage(lowering, stage, tree->root);
    pipeline->view = view_of(tree->root, scope_of_rows(stage, 0, tree));
    pipeline->rows = tree->rows;
    return pipeline;
}

List *lower_stored(Lowering *lowering, List *pipelines, const Tree *tree)
{
    return list_make1(lower_stage_scan(lowering, stage_of_rows(pipelines, tree), tree));
}

static List *lower_source(Lowering *lowering, const Tree *tree)
{
    if (tree->kind == TREE_FEED && lowering->unbound_params &&
        bms_overlap(tree_params(tree), lowering->unbound_params))
        lowering_fail(lowering, UNJOINABLE_SUBQUERY);
    SourceDraft *source = source_create(tree);
    PipelineDraft *pipeline = pipeline_from_source(lowering, source);
    pipeline->view = view_of(tree->root, scope_of_source(source));
    return list_make1(pipeline);
}

static bool wants_keys_sideways(const Tree *input, List *exprs)
{
    ListCell *cell;
    foreach (cell, input->relids ? subplans_in((Node *)exprs) : NIL) {
        const Subquery *subquery = subquery_analyze(input->root, lfirst(cell), input->rows);
        if (subquery && subquery->sideways)
            return true;
    }
    return false;
}

/* Has `use` deal with each of the expressions in each pipeline, with keys passed sideways where that pays. */
static List *lower_through(Lowering *lowering, const Tree *input, List *exprs,
                           void (*use)(PipelineDraft *, Node *))
{
    List *pipelines = lower_tree(lowering, input);
    bool sideways = wants_keys_sideways(input, exprs);
    if (sideways)
        pipelines = lower_stored(lowering, pipelines, input);

    ListCell *cell, *expr;
    foreach (cell, pipelines_yielding(pipelines)) {
        PipelineDraft *pipeline = lfirst(cell);
        pipeline->passes_sideways = sideways;
        foreach (expr, exprs)
            use(pipeline, lfirst(expr));
        pipeline->passes_sideways = false;
    }
    return pipelines;
}

void pipeline_test(PipelineDraft *pipeline, Node *clause)
{
    pipeline_add_filter(pipeline, pipeline_value(pipeline, pipeline->view, clause),
                        column_names(pipeline->view.root, clause));
}

/* The pipeline remembers each subquery that it has joined, and gives the same value when asked again. */
static void join_subqueries(PipelineDraft *pipeline, Node *expr)
{
    if (pipeline_value(pipeline, pipeline->view, expr) == NONE)
        lowering_fail(pipeline->lowering, NULL);
}

/* The outer side of the key is in terms of the subquery's Params, which the asking rows give values. */
static i32 asked_key_column(const Lowering *lowering, const Tree *tree)
{
    const SubPlan *subplan = lowering->asking.subplan;
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(lowering->asking.rows->pipelines)) {
        PipelineDraft *pipeline = lfirst(cell);
        View view = view_of(tree->root, scope_of_params(subplan->parParam, subplan->args, pipeline->view));
        values = lappend_int(values, pipeline_key(pipeline, view, tree->key, true));
    }
    return stage_add_column(lowering->asking.rows, values);
}

static List *lower_sideways(Lowering *lowering, const Tree *tree)
{
    StageDraft *asking = lowering->asking.rows;
    i32 column = asked_key_column(lowering, tree);
    List *pipelines = lower_tree(lowering, tree->input);
    ListCell *cell;
    foreach (cell, pipelines_yielding(pipelines)) {
        PipelineDraft *pipeline = lfirst(cell);
        StepDraft *step = step_create(STEP_SEMI, asking);
        step->keys = list_make1_int(pipeline_key(pipeline, pipeline->view, tree->key, false));
        step->stage_keys = list_make1_int(column);
        step->names = column_names(tree->root, (Node *)tree->key->inner);
        pipeline_add_step(pipeline, step);
    }
    return pipelines;
}

static void check_clause(PipelineDraft *pipeline, Node *clause)
{
    pipeline_add_check(pipeline, pipeline_value(pipeline, pipeline->view, clause), "no error");
}

/* Computed once, however often it is asked for. A grouping's columns are computed whole, and so once too. */
static List *lower_shared(Lowering *lowering, const Tree *input)
{
    StageDraft *stage = lowering_recall(lowering, input->root);
    if (stage == NULL)
        stage = lowering_remember(lowering, input->root,
                                  stage_of_rows(lower_gated(lowering, input, NULL), input));
    PipelineDraft *pipeline = lower_stage_scan(lowering, stage, input);
    if (input->relids == NULL)
        pipeline->view = view_of(input->root, scope_of_stage(stage, 0));
    return list_make1(pipeline);
}

static List *lower_project(Lowering *lowering, const Tree *tree)
{
    List *pipelines = (tree->project.shared ? lower_shared : lower_tree)(lowering, tree->input);
    ListCell *cell;
    foreach (cell, pipelines) {
        PipelineDraft *pipeline = lfirst(cell);
        pipeline->view = view_of(tree->root, scope_of_columns(tree, pipeline->view));
    }
    return pipelines;
}

static List *lower_repeat(Lowering *lowering, const Tree *tree)
{
    List *pipelines = lower_tree(lowering, tree->input);
    lowering->calls = list_append_unique_oid(lowering->calls, tree->repeat.function);
    ListCell *cell;
    foreach (cell, pipelines_yielding(pipelines)) {
        PipelineDraft *pipeline = lfirst(cell);
        i32 number =
            pipeline_add_repeat(pipeline, pipeline_value(pipeline, pipeline->view, tree->repeat.count));
        pipeline->view = view_with(pipeline->view,
                                   scope_of_values(list_make1(tree->repeat.number), list_make1_int(number)));
    }
    return pipelines;
}

static List *lower_row(Lowering *lowering, const Tree *tree)
{
    PipelineDraft *pipeline = pipeline_from_stage(lowering, NULL, tree->root);
    pipeline->view = view_of(tree->root, scope_of_values(NIL, NIL));
    lowering->is_exact = true;
    return list_make1(pipeline);
}

static bool is_having(const Tree *filter)
{
    const Tree *below = filter->input;
    while (below->root == filter->root && below->input && below->kind != TREE_GROUP &&
           below->kind != TREE_JOIN)
        below = below->input;
    return below->root == filter->root && below->kind == TREE_GROUP;
}

/*
 * PostgreSQL tests a condition that reads no row first of all, and runs nothing beneath it if it fails. What
 * it has left in HAVING comes after the grouping.
 */
static StageDraft *gate_of_filter(Lowering *lowering, const Tree *tree)
{
    List *once = NIL;
    ListCell *cell;
    foreach (cell, tree->filter.clauses)
        if (!reads_rows(lfirst(cell)) && !subplans_in(lfirst(cell)) &&
            !uses_params(lfirst(cell), bms_union(lowering->unbound_params, tree->bound)))
            once = lappend(once, lfirst(cell));
    /* Otherwise a false condition further down, as of a LIMIT 0, would come first and hide the error. */
    bool may_be_hidden = tree_inputs(tree->input) != NIL && expr_runs_raising_code(tree->root, (Node *)once);
    if (once == NIL || is_having(tree) || !(may_be_hidden || tree_runs_raising_code(tree->input)))
        return lowering->gate;
    List *row = lower_row(lowering, tree);
    foreach (cell, once)
        pipeline_test(linitial(row), lfirst(cell));
    return stage_create(STAGE_ANY, row, 1);
}

static List *lower_filter(Lowering *lowering, const Tree *tree)
{
    StageDraft *enclosing = lowering->gate;
    lowering->gate = gate_of_filter(lowering, tree);
    List *pipelines = lower_through(lowering, tree->input, tree->filter.clauses, pipeline_test);
    lowering->gate = enclosing;
    return pipelines;
}

static List *lower_union(Lowering *lowering, const Tree *tree)
{
    List *pipelines = NIL;
    ListCell *cell;
    foreach (cell, tree->members)
        pipelines = list_concat(pipelines, lower_tree(lowering, lfirst(cell)));
    return pipelines;
}

static List *lower_node(Lowering *lowering, const Tree *tree)
{
    switch (tree->kind) {
    case TREE_SCAN:
    case TREE_FEED:
        return lower_source(lowering, tree);
    case TREE_FILTER:
        return lower_filter(lowering, tree);
    case TREE_JOIN:
        return lower_join(lowering, tree);
    case TREE_GROUP:
        return lower_group(lowering, tree);
    case TREE_PROJECT:
        return lower_project(lowering, tree);
    case TREE_UNION:
        return lower_union(lowering, tree);
    case TREE_SUBQUERIES:
        return lower_through(lowering, tree->input, tree->exprs, join_subqueries);
    case TREE_SIDEWAYS:
        return lower_sideways(lowering, tree);
    case TREE_CHECK:
        return lower_through(lowering, tree->input, tree->exprs, check_clause);
    case TREE_WINDOW:
        return lower_window(lowering, tree);
    case TREE_SET:
        return lower_set(lowering, tree);
    case TREE_REPEAT:
        return lower_repeat(lowering, tree);
    case TREE_ROW:
        return lower_row(lowering, tree);
    case TREE_BINDINGS:
        return list_make1(lower_bindings(lowering, tree->binding, tree->root));
    }
    pg_unreachable();
}

List *lower_tree(Lowering *lowering, const Tree *tree)
{
    check_stack_depth();
    CHECK_FOR_INTERRUPTS();
    lowering->roots = list_append_unique_ptr(lowering->roots, tree->root);
    StageDraft *shared = transfer_stage(lowering, tree);
    if (shared)
        return list_make1(lower_stage_scan(lowering, shared, tree));
    List *pipelines = lower_node(lowering, tree);
    transfer_into(lowering, tree, pipelines);
    ListCell *cell;
    foreach (cell, pipelines)
        ((PipelineDraft *)lfirst(cell))->rows = tree->rows;
    return pipelines;
}

List *lower_gated(Lowering *lowering, const Tree *tree, StageDraft *gate)
{
    StageDraft *enclosing = lowering->gate;
    lowering->gate = gate;
    List *pipelines = lower_tree(lowering, tree);
    lowering->gate = enclosing;
    return pipelines;
}
