#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/join.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/subplan.h"
#include "pg/planner/lower/transfer.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/alternatives.h"
#include "pg/planner/rewrite/binding.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/params.h"

/* With this many pairs for each row of either side, sorting one of them is repaid. */
#define MANY_PER_KEY 8

/* Adds the step, and returns the view that includes the stage's columns. */
static View probe(PipelineDraft *pipeline, const Tree *tree, StepDraft *step)
{
    const TreeJoin *join = &tree->join;
    ListCell *cell;
    foreach (cell, join->keys) {
        const JoinKey *key = lfirst(cell);
        step->keys =
            lappend_int(step->keys, pipeline_key(pipeline, pipeline->view, key, !join->builds_outer));
        step->stage_keys = lappend_int(step->stage_keys, stage_key_of(step->stage, key, join->builds_outer));
        step->names = list_concat(
            step->names, column_names(tree->root, (Node *)(join->builds_outer ? key->inner : key->outer)));
    }
    step->nulls_match = join->nulls_match;

    const Tree *built = join->builds_outer ? tree->input : join->inner;
    View joined = view_with(pipeline->view, scope_of_rows(step->stage, pipeline_next_input(pipeline), built));
    if (join->extreme) {
        step->extreme_column = stage_column_of(step->stage, join->extreme);
        step->wants_least = join->wants_least;
    }
    if (join->conditions) {
        step->has_many_per_key = tree->input->rows * join->inner->rows * join->selectivity >
                                 MANY_PER_KEY * (tree->input->rows + join->inner->rows);
        pipeline->in_join_condition = true;
        step->condition = pipeline_conditions(pipeline, joined, join->conditions);
        pipeline->in_join_condition = false;
        if (step->condition == NONE)
            lowering_fail(pipeline->lowering, NULL);
    }
    pipeline_add_step(pipeline, step);
    return joined;
}

/* A later join may be written in terms of a semijoin's inner keys, which equal its outer ones. */
static Scope *scope_of_inner_keys(const TreeJoin *join, View outer)
{
    List *aliases = NIL, *exprs = NIL;
    ListCell *cell;
    foreach (cell, join->keys) {
        const JoinKey *key = lfirst(cell);
        if (type_kind(exprType((Node *)key->inner)) != type_kind(exprType((Node *)key->outer)) ||
            value_type_of(exprType((Node *)key->inner)) != value_type_of(exprType((Node *)key->outer)))
            continue;
        aliases = lappend(aliases, strip_relabel((Node *)key->inner));
        exprs = lappend(exprs, key->outer);
    }
    return scope_of_aliases(aliases, exprs, outer);
}

/* The view of one side's rows where the other side's row is missing, or is only known to exist. */
static View view_without(View view, const TreeJoin *join, const Tree *other)
{
    return view_with(view, join->type == JOIN_SEMI ? scope_of_inner_keys(join, view)
                                                   : scope_of_nulls(other->relids));
}

static bool tests_only(const TreeJoin *join)
{
    return join->type == JOIN_SEMI || join->type == JOIN_ANTI;
}

static StepKind step_kind(const TreeJoin *join)
{
    if (join->type == JOIN_FULL)
        return STEP_LEFT;
    if (join->type == JOIN_INNER || join->builds_outer)
        return STEP_INNER;
    return join->type == JOIN_LEFT ? STEP_LEFT : join->type == JOIN_SEMI ? STEP_SEMI : STEP_ANTI;
}

static PipelineDraft *scan_by_mark(Lowering *lowering, const TreeJoin *join, StageDraft *stage,
                                   const Tree *built, i32 mark)
{
    PipelineDraft *rest = lower_stage_scan(lowering, stage, built);
    i32 marked = emit_marked(lowering->builder, mark);
    if (join->type == JOIN_SEMI)
        pipeline_add_filter(rest, marked, list_make1("marked"));
    else
        pipeline_add_filter(rest, emit_unary(lowering->builder, EXPR_NOT, marked), list_make1("not marked"));
    return rest;
}

static const Tree *tree_by_alternative(const Tree *tree, int number)
{
    Tree *own = memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
    own->join = join_by_alternative(&tree->join, number);
    return own;
}

/* Returns the pipelines with the step, which are copies for each alternative but the first. */
static List *probe_all(List *pipelines, const Tree *tree, StageDraft *stage, i32 mark)
{
    const TreeJoin *join = &tree->join;
    List *unjoined = pipelines_copy(pipelines_yielding(pipelines));
    ListCell *cell;
    for (int i = 0; i < Max(list_length(join->alternatives), 1); i++) {
        List *own = i == 0 ? pipelines_yielding(pipelines) : pipelines_copy(unjoined);
        foreach (cell, own) {
            PipelineDraft *pipeline = lfirst(cell);
            StepDraft *step = step_create(step_kind(join), stage);
            step->mark = mark;
            View joined = probe(pipeline, join->alternatives ? tree_by_alternative(tree, i) : tree, step);
            pipeline->view = tests_only(join) ? view_without(pipeline->view, join,
                                                             join->builds_outer ? tree->input : join->inner)
                                              : joined;
            pipeline->marks_only = tests_only(join) && mark != NONE;
        }
        pipelines = i == 0 ? pipelines : list_concat(pipelines, own);
    }
    return pipelines;
}

static void test_alternatives(PipelineDraft *pipeline, const Tree *tree, StageDraft *stage)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    i32 matched = emit_bool(builder, false);
    for (int i = 0; i < list_length(tree->join.alternatives); i++) {
        probe(pipeline, tree_by_alternative(tree, i), step_create(STEP_EXISTS, stage));
        matched = emit_binary(builder, EXPR_OR, matched, emit_matched(builder, list_length(pipeline->steps)));
    }
    bool is_semi = tree->join.type == JOIN_SEMI;
    pipeline_add_filter(pipeline, is_semi ? matched : emit_unary(builder, EXPR_NOT, matched),
                        list_make1(is_semi ? "matched" : "not matched"));
    pipeline->view = view_without(pipeline->view, &tree->join, tree->join.inner);
}

/* Where the built side's rows are wanted by whether they matched, probing marks them for a last pipeline. */
static List *join_sides(Lowering *lowering, const Tree *tree, List *outer, List *inner)
{
    const TreeJoin *join = &tree->join;
    const Tree *built = join->builds_outer ? tree->input : join->inner;
    bool marks = join->type == JOIN_FULL || (join->builds_outer && join->type != JOIN_INNER);
    i32 mark = marks ? builder_add_mark(lowering->builder) : NONE;
    StageDraft *stage = transfer_stage(lowering, built);
    if (stage == NULL)
        stage = stage_create(STAGE_ROWS, join->builds_outer ? outer : inner, built->rows);
    List *pipelines = join->builds_outer ? inner : outer;

    lowering->is_exact |= join->alternatives != NIL;
    if (join->alternatives && tests_only(join)) {
        ListCell *cell;
        foreach (cell, pipelines_yielding(pipelines))
            test_alternatives(lfirst(cell), tree, stage);
        return pipelines;
    }
    pipelines = probe_all(pipelines, tree, stage, mark);
    if (!marks)
        return pipelines;

    PipelineDraft *rest = scan_by_mark(lowering, join, stage, built, mark);
    rest->view = view_without(rest->view, join, join->builds_outer ? join->inner : tree->input);
    rest->markers = pipelines_copy(pipelines);
    return lappend(pipelines, rest);
}

static void test_all(List *pipelines, List *clauses)
{
    ListCell *pipeline, *clause;
    foreach (pipeline, pipelines_yielding(pipelines))
        foreach (clause, clauses)
            pipeline_test(lfirst(pipeline), lfirst(clause));
}

/* The rows of one side, joined with the pairs by their position, which the pairs have at `input`. */
static PipelineDraft *join_pairs(StepKind kind, StageDraft *side, const Tree *tree, StageDraft *pairs,
                                 i32 input)
{
    Lowering *lowering = ((PipelineDraft *)linitial(pairs->pipelines))->lowering;
    PipelineDraft *pipeline = lower_stage_scan(lowering, side, tree);
    i32 column = stage_add_column(pairs, list_make1_int(emit_row(lowering->builder, input)));
    pipeline_join_on(pipeline, kind, emit_row(lowering->builder, 0), pairs, column);
    return pipeline;
}

/* Conditions that need steps of their own are tested on stored pairs, which then tell each side what has
 * matched. */
static List *join_by_pairs(Lowering *lowering, Tree tree, List *outer, List *inner, List *late)
{
    TreeJoin *join = &tree.join;
    lowering->is_exact = true;
    join->builds_outer = false;
    StageDraft *left = stage_create(STAGE_ROWS, outer, tree.input->rows);
    StageDraft *right = stage_create(STAGE_ROWS, inner, join->inner->rows);
    PipelineDraft *pairing = lower_stage_scan(lowering, left, tree.input);
    pairing->view = probe(pairing, &tree, step_create(STEP_INNER, right));
    i32 right_input = list_length(pairing->steps);
    test_all(list_make1(pairing), late);
    StageDraft *pairs = stage_create(STAGE_ROWS, list_make1(pairing), tree.rows);

    PipelineDraft *kept = join_pairs(step_kind(join), left, tree.input, pairs, 0);
    kept->view = tests_only(join) ? view_without(kept->view, join, join->inner)
                                  : view_with(kept->view, scope_of_rows(pairs, 1, join->inner));
    if (join->type != JOIN_FULL)
        return list_make1(kept);
    PipelineDraft *rest = join_pairs(STEP_ANTI, right, join->inner, pairs, right_input);
    rest->view = view_without(rest->view, join, tree.input);
    return list_make2(kept, rest);
}

static bool is_costly_to_rerun(const PipelineDraft *pipeline)
{
    ListCell *cell;
    foreach (cell, pipeline->steps)
        if (((StepDraft *)lfirst(cell))->kind != STEP_FILTER)
            return true;
    return false;
}

/* Makes it an ordinary join, on the id of the values that the outer rows give the inner side. */
static List *bind_inner_side(Lowering *lowering, Tree *tree, List *outer)
{
    TreeJoin *join = &tree->join;
    List *values;
    List *params = lateral_params(join->inner, &values);
    List *enclosing =
        lowering_correlations(lowering, bms_intersect(tree_params(join->inner), tree->input->bound));
    values = list_concat(values, enclosing);
    const Binding *binding = binding_create(tree->root, list_concat(params, enclosing),
                                            estimate_combinations(tree->input, values));
    if (list_length(outer) > 1 || is_costly_to_rerun(linitial(outer)))
        outer = lower_stored(lowering, outer, tree->input);

    PipelineDraft *pipeline = linitial(outer);
    i32 id = bindings_collect(pipeline, pipeline->view, binding, values);
    pipeline->view = view_with(pipeline->view, scope_of_values(list_make1(binding->id), list_make1_int(id)));
    tree->input = memcpy(palloc(sizeof(Tree)), tree->input, sizeof(Tree));
    tree->input->bound = bms_add_member(bms_copy(tree->input->bound), binding->id->paramid);
    join->keys = lappend(list_copy(join->keys), binding_key(binding));
    Tree *bound = tree_bind(join->inner, binding);
    if (bound)
        join->inner = bound;
    else
        lowering_fail(lowering, UNJOINABLE_SUBQUERY);
    return outer;
}

/* PostgreSQL does not start such a join's inner side unless there is an outer row, and so raises none of its
 * errors. */
static StageDraft *gate_of_inner_side(Lowering *lowering, const TreeJoin *join, List *outer)
{
    bool is_symmetric = join->type == JOIN_INNER || join->type == JOIN_FULL;
    if (is_symmetric || !tree_runs_raising_code(join->inner))
        return lowering->gate;
    List *reruns = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(outer))
        reruns = list_concat(reruns, pipeline_rerun(lfirst(cell)));
    lowering->is_exact = true;
    return stage_create(STAGE_ANY, reruns, 1);
}

static List *lower_sides(Lowering *lowering, const Tree *original)
{
    Tree *tree = memcpy(palloc(sizeof(Tree)), original, sizeof(Tree));
    TreeJoin *join = &tree->join;
    List *outer = lower_tree(lowering, tree->input);
    if (join->is_lateral)
        outer = bind_inner_side(lowering, tree, outer);
    List *inner = lower_gated(lowering, join->inner, gate_of_inner_side(lowering, join, outer));

    int plain = 0;
    while (plain < list_length(join->conditions) &&
           !expr_needs_steps(lowering, tree->root, list_nth(join->conditions, plain)))
        plain++;
    List *late = list_copy_tail(join->conditions, plain);
    join->conditions = list_truncate(list_copy(join->conditions), plain);
    if (late && join->type != JOIN_INNER)
        return join_by_pairs(lowering, *tree, outer, inner, late);
    List *pipelines = join_sides(lowering, tree, outer, inner);
    test_all(pipelines, late);
    return pipelines;
}

List *lower_join(Lowering *lowering, const Tree *tree)
{
    JoinGraph *enclosing = lowering->graph;
    lowering->graph = join_graph_of(lowering, tree);
    List *pipelines = lower_sides(lowering, tree);
    lowering->graph = enclosing;
    return pipelines;
}
