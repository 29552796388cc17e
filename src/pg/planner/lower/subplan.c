/*
 * Lowers a subquery inside an expression to join steps that keep every row once.
 *
 * The subquery is computed for outer rows that PostgreSQL might not ask about. That is safe: if it fails for
 * one of them, the engine declines and PostgreSQL's own plan decides.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/flow.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/subplan.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/paths/upper_rel.h"

/* A subquery as one branch joins it. */
typedef struct Joined {
    Branch *branch;
    View outer;
    const Subquery *subquery;
    List *arguments; /* as translated; with the test, they tell two uses of a SubPlan apart */
    Node *test;
    StageDraft *stage;
    i32 value;
} Joined;

static ProgramBuilder *builder_of(const Joined *joined)
{
    return joined->branch->lowering->builder;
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
    return inner_view(
        joined, scope_of_stage(stage, input, subquery->subplan->parParam ? subquery->tree->relids : NULL));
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
        step->keys =
            lappend_int(step->keys, branch_key(joined->branch, inner_view(joined, NULL), lfirst(cell), true));
        step->stage_keys = lappend_int(step->stage_keys, keyed ? foreach_current_index(cell)
                                                               : stage_key_of(stage, lfirst(cell), false));
    }
    step->names = column_names(joined->outer.root, (Node *)joined->subquery->subplan->args);
    return step;
}

/* Adds the step, on the subquery's conditions and on `test` if there is one. Returns its input number. */
static i32 add_step(const Joined *joined, StepDraft *step, Node *test)
{
    Branch *branch = joined->branch;
    i32 input = branch_next_input(branch);
    View rows = rows_view(joined, step->stage, input);
    List *conditions = joined->subquery->conditions;

    branch->in_join_condition = true;
    if (conditions)
        step->condition = branch_value(branch, rows, (Node *)make_ands_explicit(conditions));
    if (test) {
        i32 tested = branch_value(branch, test_view(joined, joined->outer, rows), test);
        step->condition =
            conditions ? emit_binary(builder_of(joined), EXPR_AND, step->condition, tested) : tested;
    }
    branch->in_join_condition = false;

    if ((conditions || test) && step->condition == NONE)
        lowering_fail(branch->lowering, NULL);
    branch_add_step(branch, step);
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

/* The test's equalities, each between the outer query and a column of the subquery; or NIL. */
static List *tested_keys(const SubPlan *subplan)
{
    Bitmapset *columns = NULL;
    List *keys = NIL;
    ListCell *cell;
    foreach (cell, subplan->paramIds)
        columns = bms_add_member(columns, lfirst_int(cell));
    foreach (cell, make_ands_implicit((Expr *)subplan->testexpr)) {
        JoinKey *key = IsA(lfirst(cell), OpExpr) ? clause_as_key(lfirst(cell), 0) : NULL;
        if (key == NULL || uses_params((Node *)key->outer, columns) || contain_var_clause((Node *)key->inner))
            return NIL;
        keys = lappend(keys, key);
    }
    return keys;
}

/* The key's inner side, in a branch that yields the subquery's rows. */
static i32 tested_column(const Joined *joined, Branch *branch, const JoinKey *key)
{
    return branch_key(branch, test_view(joined, (View){joined->outer.root}, branch->view), key, false);
}

static i32 exists_equal(const Joined *joined, List *keys)
{
    StepDraft *step = correlated_step(joined, STEP_EXISTS, joined->stage, false);
    ListCell *key, *branch;
    foreach (key, keys) {
        List *values = NIL;
        foreach (branch, flow_yielding(joined->stage->branches))
            values = lappend_int(values, tested_column(joined, lfirst(branch), lfirst(key)));
        step->keys = lappend_int(step->keys, branch_key(joined->branch, joined->outer, lfirst(key), true));
        step->stage_keys = lappend_int(step->stage_keys, stage_add_column(joined->stage, values));
    }
    step->names =
        list_concat(step->names, column_names(joined->outer.root, joined->subquery->subplan->testexpr));
    return exists(joined, step, NULL);
}

static i32 has_null_key(const Joined *joined, Branch *branch, List *keys, bool outer)
{
    i32 any = NONE;
    ListCell *cell;
    foreach (cell, keys) {
        i32 value = outer ? branch_key(branch, joined->outer, lfirst(cell), true)
                          : tested_column(joined, branch, lfirst(cell));
        i32 is_null = emit_unary(builder_of(joined), EXPR_IS_NULL, value);
        any = foreach_current_index(cell) == 0 ? is_null
                                               : emit_binary(builder_of(joined), EXPR_OR, any, is_null);
    }
    return any;
}

/*
 * Is an equality unknown for some row? That takes a NULL on one side, so each side's NULLs get a step that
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
        foreach (cell, flow_yielding(joined->stage->branches))
            values = lappend_int(values, outer ? always : has_null_key(joined, lfirst(cell), keys, false));
        step->keys =
            lappend_int(step->keys, outer ? has_null_key(joined, joined->branch, keys, true) : always);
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

    i32 unknown = keys ? exists_unknown(joined, keys)
                       : exists_where(joined, make_boolean_test(subplan->testexpr, IS_UNKNOWN));
    return emit_if(builder, decided, emit_bool(builder, any),
                   emit_if(builder, unknown, emit_null(builder, TYPE_BOOL), emit_bool(builder, !any)));
}

static i32 aggregate_value(const Joined *joined, const Grouping *grouping)
{
    i32 input = add_step(joined, correlated_step(joined, STEP_LEFT, grouping->stage, true), NULL);
    return branch_value(joined->branch, inner_view(joined, scope_of_groups(grouping, input)),
                        linitial(joined->subquery->columns));
}

/* Counts the subquery's rows by its correlation keys. */
static StageDraft *count_by_keys(const Joined *joined)
{
    Lowering *lowering = joined->branch->lowering;
    Branch *branch = branch_from_stage(lowering, joined->stage, joined->subquery->tree->root);
    StageDraft *counts = stage_create(STAGE_GROUPS, list_make1(branch), joined->stage->rows);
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
static i32 single_row_value(const Joined *joined)
{
    ProgramBuilder *builder = builder_of(joined);
    Branch *branch = joined->branch;
    StageDraft *counts = count_by_keys(joined);
    i32 input = add_step(joined, correlated_step(joined, STEP_LEFT, counts, true), NULL);
    i32 count = stage_read(branch->lowering, counts, input, counts->key_count);
    i32 single = emit_binary(builder, EXPR_LE, emit_coalesce(builder, count, emit_integer(builder, 0)),
                             emit_integer(builder, 1));
    branch_add_filter(branch, emit_binary(builder, EXPR_REQUIRE, single, emit_bool(builder, true)),
                      list_make1("single row"));

    input = add_step(joined, correlated_step(joined, STEP_LEFT, joined->stage, false), NULL);
    i32 value =
        branch_value(branch, rows_view(joined, joined->stage, input), linitial(joined->subquery->columns));
    if (value == NONE)
        return NONE;
    return emit_if(builder, emit_matched(builder, input), value,
                   emit_null(builder, emitted_type(builder, value)));
}

/* The subquery's Grouping if it is grouped, and otherwise its stage of rows. */
static void *lower_subquery(Branch *branch, const Subquery *subquery)
{
    Lowering *lowering = branch->lowering;
    SubPlan *subplan = subquery->subplan;
    PlannerInfo *root = subquery->tree->root;
    void *lowered = subquery->sideways ? NULL : lowering_recall(lowering, root);
    if (lowered)
        return lowered;

    ListCell *cell;
    foreach (cell, subplan->parParam)
        lowering->unbound_params = bms_add_member(lowering->unbound_params, lfirst_int(cell));
    if (subplan->parParam)
        lowering->decorrelated = lappend(lowering->decorrelated, root);

    Asking enclosing = lowering->asking;
    lowering->asking = (Asking){branch->stage, subplan};
    if (subquery->grouped)
        lowered = grouping_of_tree(lowering, subquery->tree);
    else
        lowered = stage_create(STAGE_ROWS, flow_of_tree(lowering, subquery->tree), subquery->tree->rows);
    lowering->asking = enclosing;
    return subquery->sideways ? lowered : lowering_remember(lowering, root, lowered);
}

static i32 join_subquery(Joined *joined)
{
    const Subquery *subquery = joined->subquery;
    void *lowered = lower_subquery(joined->branch, subquery);
    if (subquery->grouped)
        return aggregate_value(joined, lowered);
    joined->stage = lowered;
    switch (subquery->subplan->subLinkType) {
    case EXISTS_SUBLINK:
        return exists_where(joined, NULL);
    case EXPR_SUBLINK:
        return single_row_value(joined);
    default:
        return quantified_value(joined);
    }
}

static List *translated_arguments(Branch *branch, View view, const SubPlan *subplan)
{
    int flags = PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS;
    List *arguments = list_make1_int(subplan->plan_id);
    ListCell *cell;
    foreach (cell, list_concat(pull_var_clause(subplan->testexpr, flags), subplan->args))
        arguments = lappend_int(arguments, branch_value(branch, view, lfirst(cell)));
    return arguments;
}

static const Joined *find_joined(const Branch *branch, const SubPlan *subplan, List *arguments)
{
    ListCell *cell;
    foreach (cell, branch->joined_subqueries) {
        const Joined *joined = lfirst(cell);
        if (equal(joined->arguments, arguments) && equal(joined->test, subplan->testexpr))
            return joined;
    }
    return NULL;
}

static i32 join_once(Branch *branch, View view, const Subquery *subquery, List *arguments)
{
    const Joined *known = find_joined(branch, subquery->subplan, arguments);
    if (known)
        return known->value;
    Joined *joined = palloc(sizeof(Joined));
    *joined = (Joined){branch, view, subquery, arguments, subquery->subplan->testexpr};
    joined->value = join_subquery(joined);
    branch->joined_subqueries = lappend(branch->joined_subqueries, joined);
    return joined->value;
}

i32 subplan_value(Branch *branch, View view, SubPlan *subplan)
{
    bool sideways = branch->passes_sideways && view.scopes == branch->view.scopes;
    const Subquery *subquery = subquery_analyze(view.root, subplan, sideways ? branch->stage->rows : 0);
    if (subquery == NULL || branch->in_join_condition)
        return builder_refuse(branch->lowering->builder, UNJOINABLE_SUBQUERY);
    return join_once(branch, view, subquery, translated_arguments(branch, view, subplan));
}

static const SubPlan *init_plan_setting(const PlannerInfo *root, const Param *param)
{
    ListCell *cell;
    foreach (cell, param->paramkind == PARAM_EXEC ? root->init_plans : NIL) {
        const SubPlan *init = lfirst(cell);
        if (init->subLinkType == EXPR_SUBLINK && list_member_int(init->setParam, param->paramid))
            return init;
    }
    return NULL;
}

static bool reads_lowered_cte(const Lowering *lowering, const Tree *tree)
{
    if (tree->kind == TREE_FILTER)
        return reads_lowered_cte(lowering, tree->input);
    return tree->kind == TREE_PROJECT && tree->project.shared && lowering_recall(lowering, tree->input);
}

i32 init_plan_value(Branch *branch, View view, const Param *param)
{
    Lowering *lowering = branch->lowering;
    const SubPlan *init = init_plan_setting(view.root, param);
    if (init == NULL || branch->in_join_condition)
        return NOT_A_LEAF;
    PlannerInfo *root = subplan_root(view.root, init);
    Subquery subquery = {.subplan = (SubPlan *)init, .tree = query_tree(root), .grouped = true};
    if (subquery.tree == NULL || subquery.tree->kind != TREE_GROUP || subquery.tree->group.keys ||
        subquery.tree->group.sets || !reads_lowered_cte(lowering, subquery.tree->input))
        return NOT_A_LEAF;
    subquery.columns = query_columns(root);
    if (clause_obstacle(root, (Node *)subquery.columns))
        return NOT_A_LEAF;
    return join_once(branch, view, &subquery, list_make1_int(init->plan_id));
}
