/* Lowers each node of a tree to a flow: the open pipelines that yield its rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/flow.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/rewrite/subquery.h"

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

/* Computed once, however often it is asked for. */
static StageDraft *stage_of_tree(Lowering *lowering, const Tree *tree)
{
    StageDraft *stage = lowering_recall(lowering, tree);
    if (stage)
        return stage;
    return lowering_remember(lowering, tree,
                             stage_create(STAGE_ROWS, flow_of_tree(lowering, tree), tree->rows));
}

List *flow_of_stage(Lowering *lowering, StageDraft *stage, const Tree *tree)
{
    Branch *branch = branch_from_stage(lowering, stage, tree->root);
    branch->view = view_of(tree->root, scope_of_stage(stage, 0, tree->relids));
    return list_make1(branch);
}

static bool inside_decorrelated(const Lowering *lowering, const PlannerInfo *root)
{
    return root && (list_member_ptr(lowering->decorrelated, root) ||
                    inside_decorrelated(lowering, root->parent_root));
}

/* PostgreSQL runs feeds and InitPlans, and cannot give them the outer row of a subquery that became a join.
 */
static bool may_need_outer_row(const Lowering *lowering, const Tree *tree)
{
    if (!inside_decorrelated(lowering, tree->root))
        return false;
    if (tree->root->init_plans || tree->kind != TREE_FEED)
        return tree->root->init_plans != NIL;

    const RelOptInfo *rel = tree->path->parent;
    if (!IS_SIMPLE_REL(rel) || rel->rtekind != RTE_RELATION)
        return true;
    List *exprs = list_concat(clauses_of(rel->baserestrictinfo), tree->path->pathtarget->exprs);
    return uses_params((Node *)exprs, lowering->unbound_params) || contain_subplans((Node *)exprs);
}

static List *flow_of_source(Lowering *lowering, const Tree *tree)
{
    SourceDraft *source = source_create(tree);
    Branch *branch = branch_from_source(lowering, source);
    branch->view = view_of(tree->root, scope_of_source(source));
    return list_make1(branch);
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
static List *flow_through(Lowering *lowering, const Tree *input, List *exprs, void (*use)(Branch *, Node *))
{
    List *flow = flow_of_tree(lowering, input);
    bool sideways = wants_keys_sideways(input, exprs);
    if (sideways)
        flow = flow_of_stage(lowering, stage_create(STAGE_ROWS, flow, input->rows), input);

    ListCell *cell, *expr;
    foreach (cell, flow_yielding(flow)) {
        Branch *branch = lfirst(cell);
        branch->passes_sideways = sideways;
        foreach (expr, exprs)
            use(branch, lfirst(expr));
        branch->passes_sideways = false;
    }
    return flow;
}

static void test_clause(Branch *branch, Node *clause)
{
    branch_add_filter(branch, branch_value(branch, branch->view, clause),
                      column_names(branch->view.root, clause));
}

/* The branch remembers each subquery that it has joined, and gives the same value when asked again. */
static void join_subqueries(Branch *branch, Node *expr)
{
    if (branch_value(branch, branch->view, expr) == NONE)
        lowering_fail(branch->lowering, NULL);
}

/* The outer side of the key is in terms of the subquery's Params, which the asking rows give values. */
static i32 asked_key_column(const Lowering *lowering, const Tree *tree)
{
    const SubPlan *subplan = lowering->asking.subplan;
    List *values = NIL;
    ListCell *cell;
    foreach (cell, flow_yielding(lowering->asking.rows->branches)) {
        Branch *branch = lfirst(cell);
        View view = view_of(tree->root, scope_of_params(subplan->parParam, subplan->args, branch->view));
        values = lappend_int(values, branch_key(branch, view, tree->key, true));
    }
    return stage_add_column(lowering->asking.rows, values);
}

static List *flow_of_sideways(Lowering *lowering, const Tree *tree)
{
    StageDraft *asking = lowering->asking.rows;
    i32 column = asked_key_column(lowering, tree);
    List *flow = flow_of_tree(lowering, tree->input);
    ListCell *cell;
    foreach (cell, flow_yielding(flow)) {
        Branch *branch = lfirst(cell);
        StepDraft *step = step_create(STEP_SEMI, asking);
        step->keys = list_make1_int(branch_key(branch, branch->view, tree->key, false));
        step->stage_keys = list_make1_int(column);
        step->names = column_names(tree->root, (Node *)tree->key->inner);
        branch_add_step(branch, step);
    }
    return flow;
}

/* Adds the step, and returns the view that includes the stage's columns. */
static View probe(Branch *branch, const Tree *tree, StepDraft *step)
{
    const TreeJoin *join = &tree->join;
    ListCell *cell;
    foreach (cell, join->keys) {
        const JoinKey *key = lfirst(cell);
        step->keys = lappend_int(step->keys, branch_key(branch, branch->view, key, !join->builds_outer));
        step->stage_keys = lappend_int(step->stage_keys, stage_key_of(step->stage, key, join->builds_outer));
        step->names = list_concat(
            step->names, column_names(tree->root, (Node *)(join->builds_outer ? key->inner : key->outer)));
    }
    step->nulls_match = join->nulls_match;

    Relids built = (join->builds_outer ? tree->input : join->inner)->relids;
    View joined = view_with(branch->view, scope_of_stage(step->stage, branch_next_input(branch), built));
    if (join->conditions) {
        branch->in_join_condition = true;
        step->condition = branch_value(branch, joined, (Node *)make_ands_explicit(join->conditions));
        branch->in_join_condition = false;
        if (step->condition == NONE)
            lowering_fail(branch->lowering, NULL);
    }
    branch_add_step(branch, step);
    return joined;
}

/* A later join may be written in terms of a semijoin's inner keys, which equal its outer ones. */
static Scope *scope_of_inner_keys(const TreeJoin *join, View outer)
{
    List *aliases = NIL, *exprs = NIL;
    ListCell *cell;
    foreach (cell, join->keys) {
        const JoinKey *key = lfirst(cell);
        if (value_type_of(exprType((Node *)key->inner)) != value_type_of(exprType((Node *)key->outer)))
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

static StepKind step_kind(const TreeJoin *join)
{
    if (join->type == JOIN_FULL)
        return STEP_LEFT;
    if (join->type == JOIN_INNER || join->builds_outer)
        return STEP_INNER;
    return join->type == JOIN_LEFT ? STEP_LEFT : join->type == JOIN_SEMI ? STEP_SEMI : STEP_ANTI;
}

/* Where the built side's rows are wanted by whether they matched, probing marks them for a last pipeline. */
static List *flow_of_join(Lowering *lowering, const Tree *tree)
{
    const TreeJoin *join = &tree->join;
    const Tree *built = join->builds_outer ? tree->input : join->inner;
    const Tree *probing = join->builds_outer ? join->inner : tree->input;
    bool tests_only = join->type == JOIN_SEMI || join->type == JOIN_ANTI;
    bool marks = join->type == JOIN_FULL || (join->builds_outer && join->type != JOIN_INNER);
    i32 mark = marks ? builder_add_mark(lowering->builder) : NONE;
    StageDraft *stage = stage_create(STAGE_ROWS, flow_of_tree(lowering, built), built->rows);
    List *flow = flow_of_tree(lowering, probing);

    ListCell *cell;
    foreach (cell, flow_yielding(flow)) {
        Branch *branch = lfirst(cell);
        StepDraft *step = step_create(step_kind(join), stage);
        step->mark = mark;
        View joined = probe(branch, tree, step);
        branch->view = tests_only ? view_without(branch->view, join, built) : joined;
        branch->marks_only = tests_only && marks;
    }
    if (!marks)
        return flow;

    Branch *rest = linitial(flow_of_stage(lowering, stage, built));
    i32 marked = emit_marked(lowering->builder, mark);
    if (join->type == JOIN_SEMI)
        branch_add_filter(rest, marked, list_make1("marked"));
    else
        branch_add_filter(rest, emit_unary(lowering->builder, EXPR_NOT, marked), list_make1("not marked"));
    rest->view = view_without(rest->view, join, probing);
    return lappend(flow, rest);
}

static List *flow_of_project(Lowering *lowering, const Tree *tree)
{
    List *flow = tree->project.shared
                     ? flow_of_stage(lowering, stage_of_tree(lowering, tree->input), tree->input)
                     : flow_of_tree(lowering, tree->input);
    ListCell *cell;
    foreach (cell, flow) {
        Branch *branch = lfirst(cell);
        branch->view =
            view_of(tree->root, scope_of_columns(tree->relids, tree->project.columns, branch->view));
    }
    return flow;
}

static List *flow_of_union(Lowering *lowering, const Tree *tree)
{
    List *flow = NIL;
    ListCell *cell;
    foreach (cell, tree->members)
        flow = list_concat(flow, flow_of_tree(lowering, lfirst(cell)));
    return flow;
}

List *flow_of_tree(Lowering *lowering, const Tree *tree)
{
    check_stack_depth();
    lowering->roots = list_append_unique_ptr(lowering->roots, tree->root);
    if (may_need_outer_row(lowering, tree))
        lowering_fail(lowering, UNJOINABLE_SUBQUERY);

    switch (tree->kind) {
    case TREE_SCAN:
    case TREE_FEED:
        return flow_of_source(lowering, tree);
    case TREE_FILTER:
        return flow_through(lowering, tree->input, tree->filter.clauses, test_clause);
    case TREE_JOIN:
        return flow_of_join(lowering, tree);
    case TREE_GROUP:
        return flow_of_group(lowering, tree);
    case TREE_PROJECT:
        return flow_of_project(lowering, tree);
    case TREE_UNION:
        return flow_of_union(lowering, tree);
    case TREE_SUBQUERIES:
        return flow_through(lowering, tree->input, tree->exprs, join_subqueries);
    case TREE_SIDEWAYS:
        return flow_of_sideways(lowering, tree);
    }
    pg_unreachable();
}
