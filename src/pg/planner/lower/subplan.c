/*
 * Lowers a subquery inside an expression to join steps that keep every row once.
 *
 * The subquery is computed for outer rows that PostgreSQL might not ask about. That is safe: if it fails for
 * one of them, the engine declines and PostgreSQL's own plan decides.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/bindings.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/subplan.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/binding.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/query.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/params.h"

/* A subquery as one pipeline joins it. */
typedef struct Joined {
    PipelineDraft *pipeline;
    View outer;
    const Subquery *subquery;
    List *arguments; /* as translated; with the test, they tell two uses of a SubPlan apart */
    Node *test;
    int column; /* that is wanted of a single row */
    i32 id;     /* of the binding, if it has one */
    StageDraft *stage;
    i32 value;
} Joined;

static ProgramBuilder *builder_of(const Joined *joined)
{
    return joined->pipeline->lowering->builder;
}

/* The subquery's own expressions: its references to the outer query, and `scope` if there is one. */
static View inner_view(const Joined *joined, Scope *scope)
{
    const SubPlan *subplan = joined->subquery->subplan;
    View view = view_of(joined->subquery->tree->root,
                        scope_of_params(subplan->parParam, subplan->args, joined->outer));
    return scope ? view_with(view, scope) : view;
}

static View rows_view(const Joined *joined, StageDraft *stage, i32 input)
{
    const Subquery *subquery = joined->subquery;
    if (subquery->binding || subquery->subplan->parParam == NIL)
        return view_of(subquery->tree->root, scope_of_stage(stage, input));
    return inner_view(joined, scope_of_rows(stage, input, subquery->tree));
}

/* The outer query's expressions, in which the SubPlan's Params are the subquery's columns. */
static View test_view(const Joined *joined, View outer, View rows)
{
    return view_with(outer,
                     scope_of_params(joined->subquery->subplan->paramIds, joined->subquery->columns, rows));
}

/* A step on the correlation keys. The stage holds them as its first columns if it is `keyed`. */
static StepDraft *correlated_step(const Joined *joined, StepKind kind, StageDraft *stage, bool keyed)
{
    StepDraft *step = step_create(kind, stage);
    ListCell *cell;
    foreach (cell, joined->subquery->keys) {
        step->keys = lappend_int(
            step->keys, joined->subquery->binding
                            ? joined->id
                            : pipeline_key(joined->pipeline, inner_view(joined, NULL), lfirst(cell), true));
        step->stage_keys = lappend_int(step->stage_keys, keyed ? foreach_current_index(cell)
                                                               : stage_key_of(stage, lfirst(cell), false));
    }
    step->names = column_names(joined->outer.root, (Node *)joined->subquery->subplan->args);
    return step;
}

/* Adds the step, on the subquery's conditions and on `test` if there is one. Returns its input number. */
static i32 add_step(const Joined *joined, StepDraft *step, Node *test)
{
    PipelineDraft *pipeline = joined->pipeline;
    i32 input = pipeline_next_input(pipeline);
    View rows = rows_view(joined, step->stage, input);
    List *conditions = joined->subquery->conditions;

    pipeline->in_join_condition = true;
    if (conditions)
        step->condition = pipeline_conditions(pipeline, rows, conditions);
    if (test) {
        i32 tested = pipeline_value(pipeline, test_view(joined, joined->outer, rows), test);
        step->condition =
            conditions ? emit_binary(builder_of(joined), EXPR_AND, step->condition, tested) : tested;
    }
    pipeline->in_join_condition = false;

    if ((conditions || test) && step->condition == NONE)
        lowering_fail(pipeline->lowering, NULL);
    pipeline_add_step(pipeline, step);
    return input;
}

static i32 exists(const Joined *joined, StepDraft *step, Node *test)
{
    return emit_matched(builder_of(joined), add_step(joined, step, test));
}

static i32 exists_where(const Joined *joined, Node *test)
{
    return exists(joined, correlated_step(joined, STEP_EXISTS, joined->stage, false), test);
}

static bool compares_with_column(const SubPlan *subplan, Node *outer, Node *inner)
{
    Bitmapset *columns = NULL;
    ListCell *cell;
    foreach (cell, subplan->paramIds)
        columns = bms_add_member(columns, lfirst_int(cell));
    return !uses_params(outer, columns) && !contain_var_clause(inner);
}

/* The test's equalities, each between the outer query and a column of the subquery; or NIL. */
static List *tested_keys(const SubPlan *subplan)
{
    List *keys = NIL;
    ListCell *cell;
    foreach (cell, make_ands_implicit((Expr *)subplan->testexpr)) {
        JoinKey *key = IsA(lfirst(cell), OpExpr) ? clause_as_key(lfirst(cell), 0) : NULL;
        if (key == NULL || !compares_with_column(subplan, (Node *)key->outer, (Node *)key->inner))
            return NIL;
        keys = lappend(keys, key);
    }
    return keys;
}

/* Likewise the sides of a test that is one comparison of any kind, if computing them for all rows is
 * harmless. */
static List *compared_sides(const PlannerInfo *root, const SubPlan *subplan)
{
    Node *test = subplan->testexpr;
    if (!is_opclause(test) || !operator_is_comparison(((OpExpr *)test)->opno) ||
        expr_runs_raising_code(root, test) || params_in(get_leftop(test)) || contain_subplans(test) ||
        subplan->parParam || !compares_with_column(subplan, get_leftop(test), get_rightop(test)))
        return NIL;
    JoinKey *sides = palloc(sizeof(JoinKey));
    *sides = (JoinKey){(Expr *)get_leftop(test), (Expr *)get_rightop(test)};
    return list_make1(sides);
}

/* The key's inner side, in a pipeline that yields the subquery's rows. */
static i32 tested_column(const Joined *joined, PipelineDraft *pipeline, const JoinKey *key)
{
    return pipeline_key(pipeline, test_view(joined, (View){joined->outer.root}, pipeline->view), key, false);
}

static i32 exists_equal(const Joined *joined, List *keys)
{
    StepDraft *step = correlated_step(joined, STEP_EXISTS, joined->stage, false);
    ListCell *key, *pipeline;
    foreach (key, keys) {
        List *values = NIL;
        foreach (pipeline, pipelines_yielding(joined->stage->pipelines))
            values = lappend_int(values, tested_column(joined, lfirst(pipeline), lfirst(key)));
        step->keys =
            lappend_int(step->keys, pipeline_key(joined->pipeline, joined->outer, lfirst(key), true));
        step->stage_keys = lappend_int(step->stage_keys, stage_add_column(joined->stage, values));
    }
    step->names =
        list_concat(step->names, column_names(joined->outer.root, joined->subquery->subplan->testexpr));
    return exists(joined, step, NULL);
}

static i32 has_null_key(const Joined *joined, PipelineDraft *pipeline, List *keys, bool outer)
{
    i32 any = NONE;
    ListCell *cell;
    foreach (cell, keys) {
        const JoinKey *key = lfirst(cell);
        i32 value =
            outer ? pipeline_value(pipeline, joined->outer, (Node *)key->outer)
                  : pipeline_value(pipeline, test_view(joined, (View){joined->outer.root}, pipeline->view),
                                   (Node *)key->inner);
        i32 is_null = emit_unary(builder_of(joined), EXPR_IS_NULL, value);
        any = foreach_current_index(cell) == 0 ? is_null
                                               : emit_binary(builder_of(joined), EXPR_OR, any, is_null);
    }
    return any;
}

/*
 * Is a comparison unknown for some row? That takes a NULL on one side, so each side's NULLs get a step that
 * joins on having one. With a single column, any pair that it finds is unknown.
 */
static i32 exists_unknown(const Joined *joined, List *keys)
{
    ProgramBuilder *builder = builder_of(joined);
    Node *test =
        list_length(keys) > 1 ? make_boolean_test(joined->subquery->subplan->testexpr, IS_UNKNOWN) : NULL;
    i32 always = emit_bool(builder, true);
    i32 found[2];
    for (int outer = 0; outer < 2; outer++) {
        StepDraft *step = correlated_step(joined, STEP_EXISTS, joined->stage, false);
        List *values = NIL;
        ListCell *cell;
        foreach (cell, pipelines_yielding(joined->stage->pipelines))
            values = lappend_int(values, outer ? always : has_null_key(joined, lfirst(cell), keys, false));
        step->keys =
            lappend_int(step->keys, outer ? has_null_key(joined, joined->pipeline, keys, true) : always);
        step->stage_keys = lappend_int(step->stage_keys, stage_add_column(joined->stage, values));
        step->names = lappend(step->names, outer ? "outer NULLs" : "inner NULLs");
        found[outer] = exists(joined, step, test);
    }
    return emit_binary(builder, EXPR_OR, found[0], found[1]);
}

/* ANY is true if the test is for some row, else unknown if it is for some row. ALL is NOT ANY (NOT test). */
static i32 quantified_value(const Joined *joined)
{
    ProgramBuilder *builder = builder_of(joined);
    const SubPlan *subplan = joined->subquery->subplan;
    bool any = subplan->subLinkType == ANY_SUBLINK;
    List *keys = any ? tested_keys(subplan) : NIL;
    i32 decided = keys ? exists_equal(joined, keys)
                       : exists_where(joined, make_boolean_test(subplan->testexpr, any ? IS_TRUE : IS_FALSE));
    if (any && subplan->unknownEqFalse)
        return decided;

    keys = keys ? keys : compared_sides(joined->outer.root, subplan);
    i32 unknown = keys ? exists_unknown(joined, keys)
                       : exists_where(joined, make_boolean_test(subplan->testexpr, IS_UNKNOWN));
    return emit_if(builder, decided, emit_bool(builder, any),
                   emit_if(builder, unknown, emit_null(builder, TYPE_BOOL), emit_bool(builder, !any)));
}

static i32 aggregate_value(const Joined *joined, const Grouping *grouping)
{
    i32 input = add_step(joined, correlated_step(joined, STEP_LEFT, grouping->stage, true), NULL);
    return pipeline_value(joined->pipeline, inner_view(joined, scope_of_groups(grouping, input)),
                          linitial(joined->subquery->columns));
}

/* Counts the subquery's rows by its correlation keys. */
static StageDraft *count_by_keys(const Joined *joined)
{
    Lowering *lowering = joined->pipeline->lowering;
    PipelineDraft *pipeline = pipeline_from_stage(lowering, joined->stage, joined->subquery->tree->root);
    StageDraft *counts = stage_create(STAGE_GROUPS, list_make1(pipeline), joined->stage->rows);
    ListCell *cell;
    foreach (cell, joined->subquery->keys) {
        i32 key = stage_read(lowering, joined->stage, 0, stage_key_of(joined->stage, lfirst(cell), false));
        if (stage_append_input(counts, list_make1_int(key)) == NONE)
            lowering_fail(lowering, NULL);
    }
    counts->key_count = list_length(counts->types);
    stage_add_aggregate(counts, AGGREGATE_COUNT, list_make1_int(emit_integer(lowering->builder, 1)));
    return counts;
}

/* A second row for an outer row is an error, which is left to PostgreSQL to raise. */
static void check_single_row(const Joined *joined)
{
    ProgramBuilder *builder = builder_of(joined);
    StageDraft *counts = count_by_keys(joined);
    i32 input = add_step(joined, correlated_step(joined, STEP_LEFT, counts, true), NULL);
    i32 count = stage_read(joined->pipeline->lowering, counts, input, counts->key_count);
    pipeline_add_check(joined->pipeline, emit_with(builder, EXPR_LE, count, 1), "single row");
}

static i32 single_row_value(const Joined *joined)
{
    ProgramBuilder *builder = builder_of(joined);
    PipelineDraft *pipeline = joined->pipeline;
    const Subquery *subquery = joined->subquery;
    if (!query_yields_one_row_at_most(subquery->tree->root->parse) ||
        subquery->tree->root->parse->hasTargetSRFs)
        check_single_row(joined);
    i32 input = add_step(joined, correlated_step(joined, STEP_LEFT, joined->stage, false), NULL);
    View rows = rows_view(joined, joined->stage, input);
    Node *test = subquery->subplan->testexpr;
    i32 value = test ? pipeline_value(pipeline, test_view(joined, joined->outer, rows), test)
                     : pipeline_value(pipeline, rows, list_nth(subquery->columns, joined->column));
    if (value == NONE)
        return NONE;
    return emit_if(builder, emit_matched(builder, input), value,
                   emit_null(builder, emitted_type(builder, value)));
}

/* The subquery's Grouping if it is grouped, and otherwise its stage of rows. */
static void *lower_subquery(PipelineDraft *pipeline, const Subquery *subquery)
{
    Lowering *lowering = pipeline->lowering;
    PlannerInfo *root = subquery->tree->root;
    bool is_shared = !subquery->sideways && !subquery->binding;
    void *lowered = is_shared ? lowering_recall(lowering, root) : NULL;
    if (lowered)
        return lowered;

    lowering_note_correlations(lowering, subplan_params(subquery->subplan));
    Asking enclosing = lowering->asking;
    StageDraft *gate = lowering->gate;
    lowering->gate = NULL;
    lowering->asking = (Asking){pipeline->stage, subquery->subplan};
    if (subquery->grouped)
        lowered = grouping_of_tree(lowering, subquery->tree);
    else
        lowered = stage_create(STAGE_ROWS, lower_tree(lowering, subquery->tree), subquery->tree->rows);
    lowering->asking = enclosing;
    lowering->gate = gate;
    return is_shared ? lowering_remember(lowering, root, lowered) : lowered;
}

/* The Params of queries further out that it reads, and that only the program has. */
static List *enclosing_params(const Lowering *lowering, const PlannerInfo *root, const SubPlan *subplan)
{
    Bitmapset *ids = lowering->correlations ? query_outer_params(subplan_root(root, subplan)) : NULL;
    ListCell *cell;
    foreach (cell, subplan->parParam)
        ids = bms_del_member(ids, lfirst_int(cell));
    return lowering_correlations(lowering, ids);
}

bool subplan_needs_binding(const Lowering *lowering, const PlannerInfo *root, const SubPlan *subplan)
{
    return enclosing_params(lowering, root, subplan) != NIL;
}

bool expr_needs_steps(const Lowering *lowering, const PlannerInfo *root, Node *expr)
{
    ListCell *cell;
    foreach (cell, lowering->correlations ? params_in(expr) : NIL) {
        const SubPlan *init = init_plan_setting(root, lfirst(cell));
        if (init && subplan_needs_binding(lowering, root, init))
            return true;
    }
    return contain_subplans(expr);
}

static bool bind_subquery(Joined *joined, SubPlan *subplan)
{
    PlannerInfo *root = joined->outer.root;
    List *enclosing = enclosing_params(joined->pipeline->lowering, root, subplan);
    List *values = list_concat_copy(subplan->args, enclosing);
    Tree outer = {.root = root, .rows = joined->pipeline->rows};
    double rows = enclosing ? outer.rows : estimate_combinations(&outer, values);
    const Binding *binding = binding_create(root, list_concat(subplan_params(subplan), enclosing), rows);
    joined->subquery = subquery_bind(subplan_root(root, subplan), subplan, binding);
    if (joined->subquery)
        joined->id = bindings_collect(joined->pipeline, joined->outer, binding, values);
    return joined->subquery != NULL;
}

/* PostgreSQL tests a condition on the outer row alone before it reads any of the subquery's. */
static void check_outer_conditions(const Joined *joined)
{
    ProgramBuilder *builder = builder_of(joined);
    List *own = NIL;
    ListCell *cell;
    foreach (cell, joined->subquery->conditions)
        if (!reads_rows(lfirst(cell)))
            own = lappend(own, lfirst(cell));
    if (!expr_may_raise((Node *)own))
        return;
    i32 holds = pipeline_value(joined->pipeline, inner_view(joined, NULL), (Node *)make_ands_explicit(own));
    pipeline_add_check(joined->pipeline, emit_binary(builder, EXPR_OR, holds, emit_bool(builder, true)),
                       "no error");
}

static i32 join_subquery(Joined *joined)
{
    const Subquery *subquery = joined->subquery;
    check_outer_conditions(joined);
    void *lowered = lower_subquery(joined->pipeline, subquery);
    if (subquery->grouped)
        return aggregate_value(joined, lowered);
    joined->stage = lowered;
    switch (subquery->subplan->subLinkType) {
    case EXISTS_SUBLINK:
        return exists_where(joined, NULL);
    case EXPR_SUBLINK:
    case ROWCOMPARE_SUBLINK:
        return single_row_value(joined);
    default:
        return quantified_value(joined);
    }
}

/* This also joins the subqueries in its test, ahead of the step that will need them. */
static List *translated_arguments(PipelineDraft *pipeline, View view, const SubPlan *subplan)
{
    int flags = PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS;
    List *exprs = list_concat(pull_var_clause(subplan->testexpr, flags), subplan->args);
    exprs = list_concat(list_concat(exprs, subplans_in(subplan->testexpr)),
                        enclosing_params(pipeline->lowering, view.root, subplan));
    ListCell *cell;
    foreach (cell, params_in(subplan->testexpr))
        if (expr_needs_steps(pipeline->lowering, view.root, lfirst(cell)))
            exprs = lappend(exprs, lfirst(cell));
    List *arguments = list_make1_int(subplan->plan_id);
    foreach (cell, exprs)
        arguments = lappend_int(arguments, pipeline_value(pipeline, view, lfirst(cell)));
    return arguments;
}

static const Joined *find_joined(const PipelineDraft *pipeline, const SubPlan *subplan, List *arguments)
{
    ListCell *cell;
    foreach (cell, pipeline->joined_subqueries) {
        const Joined *joined = lfirst(cell);
        if (equal(joined->arguments, arguments) && equal(joined->test, subplan->testexpr))
            return joined;
    }
    return NULL;
}

/* Without a `subquery`, it binds one. */
static i32 join_once(PipelineDraft *pipeline, View view, SubPlan *subplan, const Subquery *subquery,
                     int column)
{
    List *arguments = lappend_int(translated_arguments(pipeline, view, subplan), column);
    const Joined *known = find_joined(pipeline, subplan, arguments);
    if (known)
        return known->value;
    Joined *joined = palloc(sizeof(Joined));
    *joined = (Joined){pipeline, view, subquery, arguments, subplan->testexpr, column};
    if (pipeline->in_join_condition || pipeline->lowering->obstacle ||
        (subquery == NULL && !bind_subquery(joined, subplan)))
        return builder_refuse(pipeline->lowering->builder, UNJOINABLE_SUBQUERY);
    joined->value = join_subquery(joined);
    pipeline->joined_subqueries = lappend(pipeline->joined_subqueries, joined);
    return joined->value;
}

i32 subplan_value(PipelineDraft *pipeline, View view, SubPlan *subplan)
{
    bool sideways = pipeline->passes_sideways && view.scopes == pipeline->view.scopes;
    const Subquery *subquery = subquery_analyze(view.root, subplan, sideways ? pipeline->stage->rows : 0);
    if (subquery == NULL)
        return builder_refuse(pipeline->lowering->builder, UNJOINABLE_SUBQUERY);
    bool binds = subquery->binding || subplan_needs_binding(pipeline->lowering, view.root, subplan);
    return join_once(pipeline, view, subplan, binds ? NULL : subquery, 0);
}

static bool reads_lowered_cte(const Lowering *lowering, const Tree *tree)
{
    if (tree->kind == TREE_FILTER)
        return reads_lowered_cte(lowering, tree->input);
    return tree->kind == TREE_PROJECT && tree->project.shared && lowering_recall(lowering, tree->input->root);
}

static int place_among(List *ids, int id)
{
    int place = 0;
    while (list_nth_int(ids, place) != id)
        place++;
    return place;
}

i32 init_plan_value(PipelineDraft *pipeline, View view, const Param *param)
{
    Lowering *lowering = pipeline->lowering;
    SubPlan *init = init_plan_setting(view.root, param);
    if (init && subplan_needs_binding(lowering, view.root, init))
        return init->subLinkType == ARRAY_SUBLINK
                   ? builder_refuse(lowering->builder, UNJOINABLE_SUBQUERY)
                   : join_once(pipeline, view, init, NULL, place_among(init->setParam, param->paramid));
    if (init == NULL || init->subLinkType != EXPR_SUBLINK || pipeline->in_join_condition)
        return NOT_A_LEAF;

    PlannerInfo *root = subplan_root(view.root, init);
    Subquery *subquery = palloc(sizeof(Subquery));
    *subquery = (Subquery){.subplan = init, .tree = query_tree(root), .grouped = true};
    if (subquery->tree == NULL || subquery->tree->kind != TREE_GROUP || subquery->tree->group.keys ||
        subquery->tree->group.sets || !reads_lowered_cte(lowering, subquery->tree->input))
        return NOT_A_LEAF;
    subquery->columns = query_columns(root);
    return clause_obstacle(root, (Node *)subquery->columns) ? NOT_A_LEAF
                                                            : join_once(pipeline, view, init, subquery, 0);
}
