#include "postgres.h"

#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/binding.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/sources.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/params.h"

#define NARROWING_SHARE 0.5

/* The tree's own estimates are for one row of the binding. */
typedef struct TreeBinder {
    const Binding *binding;
    Bitmapset *params;
    List *guards; /* conditions above that read only the params; PostgreSQL tests them before any row */
} TreeBinder;

Binding *binding_create(PlannerInfo *root, List *params, double rows)
{
    Binding *binding = palloc(sizeof(Binding));
    *binding = (Binding){params, make_stand_in(root, INT8OID, -1, InvalidOid), clamp_row_est(rows)};
    return binding;
}

List *lateral_params(const Tree *tree, List **values)
{
    List *params = NIL;
    ListCell *cell;
    *values = NIL;
    foreach (cell, tree->lateral) {
        const PlannerParamItem *item = lfirst(cell);
        params = lappend(params, make_param_for(item->paramId, item->item));
        *values = lappend(*values, item->item);
    }
    return params;
}

JoinKey *binding_key(const Binding *binding)
{
    JoinKey *key = palloc(sizeof(JoinKey));
    *key = (JoinKey){(Expr *)binding->id, (Expr *)binding->id,
                     lookup_type_cache(INT8OID, TYPECACHE_EQ_OPR)->eq_opr};
    return key;
}

JoinKey *correlation_key(Expr *clause, const Bitmapset *params)
{
    if (!is_opclause(clause) || list_length(((OpExpr *)clause)->args) != 2)
        return NULL;
    JoinKey *key = clause_as_key(clause, uses_params(get_leftop(clause), params) ? 0 : 1);
    if (key == NULL || !uses_params((Node *)key->outer, params) || reads_rows((Node *)key->outer) ||
        uses_params((Node *)key->inner, params) || !reads_rows((Node *)key->inner))
        return NULL;
    return key;
}

JoinKey *correlation_hash_key(PlannerInfo *root, Expr *clause, const Bitmapset *params)
{
    Expr *hashed = contain_subplans((Node *)clause) ? NULL : clause_hashed(clause);
    return hashed && !clause_obstacle(root, (Node *)hashed) ? correlation_key(hashed, params) : NULL;
}

static bool tree_depends(const TreeBinder *binder, const Tree *tree)
{
    return bms_overlap(tree_params(tree), binder->params);
}

static bool expr_depends(const TreeBinder *binder, const PlannerInfo *root, Node *expr)
{
    return bms_overlap(expr_params(root, expr), binder->params);
}

static Tree *bindings_tree(const TreeBinder *binder, PlannerInfo *root, Relids relids)
{
    Tree *tree = tree_create(TREE_BINDINGS, root, relids);
    tree->binding = binder->binding;
    tree->rows = binder->binding->rows;
    tree->bound = bms_add_member(bms_copy(binder->params), binder->binding->id->paramid);
    return tree;
}

/* The leading clauses that need no further step become the join's. `rows` are left for each binding. */
static Tree *join_bindings(const TreeBinder *binder, Tree *input, List *clauses, double rows)
{
    PlannerInfo *root = input->root;
    TreeJoin join = {JOIN_INNER, tree_filter(bindings_tree(binder, root, NULL), binder->guards, 1, false),
                     .selectivity = Min(rows / input->rows, 1)};
    List *early = NIL, *late = NIL;
    ListCell *cell;
    foreach (cell, clauses) {
        Node *clause = lfirst(cell);
        JoinKey *key = contain_subplans(clause) ? NULL : correlation_key(lfirst(cell), binder->params);
        JoinKey *hashed = key || late ? NULL : correlation_hash_key(root, lfirst(cell), binder->params);
        key = key ? key : hashed;
        if (key && !expr_depends(binder, root, (Node *)key->inner)) {
            join.conditions = hashed ? lappend(join.conditions, clause) : join.conditions;
            *key = (JoinKey){key->inner, key->outer, key->equality, key->collation, 1 - key->outer_side};
            join.keys = lappend(join.keys, key);
        } else if (!expr_depends(binder, root, clause))
            early = lappend(early, clause);
        else if (!reads_rows(clause))
            join.inner = tree_filter(join.inner, list_make1(clause), 1, false);
        else if (late || contain_subplans(clause))
            late = lappend(late, clause);
        else
            join.conditions = lappend(join.conditions, clause);
    }
    return tree_filter(tree_join(tree_filter(input, early, 1, false), &join, input->relids), late, 1, false);
}

static Tree *bind(const TreeBinder *binder, Tree *tree);

/* What has no relations of its own, such as the rows of a series, yields nothing that a join could carry. */
static bool joins_as_it_is(const TreeBinder *binder, const Tree *tree)
{
    return tree->kind == TREE_SCAN ||
           (tree->kind != TREE_ROW && (tree->relids || tree_grouping(tree)) && !tree_depends(binder, tree));
}

static Tree *bind_filter(const TreeBinder *binder, Tree *tree)
{
    Tree *input = tree->input;
    if (joins_as_it_is(binder, input))
        return join_bindings(binder, input, tree->filter.clauses, tree->rows);
    TreeBinder guarded = *binder;
    ListCell *cell;
    foreach (cell, tree->relids && input->kind == TREE_JOIN ? tree->filter.clauses : NIL)
        if (!reads_rows(lfirst(cell)) && !contain_subplans(lfirst(cell)) &&
            expr_depends(binder, tree->root, lfirst(cell)))
            guarded.guards = lappend(list_copy(guarded.guards), lfirst(cell));
    input = bind(&guarded, input);
    return input
               ? tree_filter(input, tree->filter.clauses, tree->rows / tree->input->rows, tree->filter.floats)
               : NULL;
}

static bool keys_depend(const TreeBinder *binder, const Tree *tree)
{
    ListCell *cell;
    foreach (cell, tree->join.keys)
        if (expr_depends(
                binder, tree->root,
                (Node *)list_make2(((JoinKey *)lfirst(cell))->outer, ((JoinKey *)lfirst(cell))->inner)))
            return true;
    return false;
}

/* An inner join whose conditions alone depend on the Params is done once, ahead of them. */
static Tree *bind_conditions(const TreeBinder *binder, Tree *tree)
{
    TreeJoin join = tree->join;
    join.conditions = NIL;
    return join_bindings(binder, tree_join(tree->input, &join, tree->relids), tree->join.conditions,
                         tree->rows);
}

/* A lateral inner side is bound when it is lowered, and then takes these Params from the outer side too. */
static Tree *bind_join(const TreeBinder *binder, Tree *tree)
{
    TreeJoin join = tree->join;
    bool is_inner = join.type == JOIN_INNER && !join.is_lateral, has_plain_keys = !keys_depend(binder, tree);
    bool binds_inner =
        !join.is_lateral && (join.type == JOIN_FULL || !has_plain_keys || tree_depends(binder, join.inner));
    bool binds_outer = !is_inner || !has_plain_keys || tree_depends(binder, tree->input);
    if (!binds_inner && !binds_outer)
        return bind_conditions(binder, tree);
    Tree *outer = binds_outer ? bind(binder, tree->input) : tree->input;
    if (binds_inner)
        join.inner = bind(binder, join.inner);
    if (outer == NULL || join.inner == NULL)
        return NULL;
    if (binds_inner && binds_outer) {
        join.keys = lappend(list_copy(join.keys), binding_key(binder->binding));
        join.selectivity /= binder->binding->rows;
    }
    return join.is_lateral ? tree_lateral_join(outer, &join, tree->relids)
                           : tree_join(outer, &join, tree->relids);
}

/* An as-of join indexes the table's side, however few the bindings are. So their keys narrow that first. */
static Tree *with_bound_keys(Tree *input, TreeJoin *join)
{
    List *keys = NIL;
    ListCell *cell;
    foreach (cell, join->keys)
        keys = lappend(keys, ((JoinKey *)lfirst(cell))->outer);
    double values = estimate_combinations(input, keys), share = join->inner->rows / values;
    if (keys == NIL || share > NARROWING_SHARE)
        return input;
    join->selectivity = Min(join->selectivity / share, 1);
    return tree_join(
        input, &(TreeJoin){JOIN_SEMI, join->inner, join->keys, .selectivity = 1 / values, .matched = share},
        input->relids);
}

/* An as-of join: of each binding's rows, only those that are greatest or least in a column will count. */
static Tree *wanting_extremes(Tree *input, Node *column, bool wants_least)
{
    if (input->kind == TREE_CHECK)
        return tree_check(wanting_extremes(input->input, column, wants_least), input->exprs);
    if (input->kind != TREE_JOIN || input->join.type != JOIN_INNER ||
        input->join.inner->kind != TREE_BINDINGS || !IsA(column, Var) ||
        !list_member(pull_var_clause((Node *)input->join.conditions, PVC_INCLUDE_AGGREGATES |
                                                                         PVC_INCLUDE_WINDOWFUNCS |
                                                                         PVC_INCLUDE_PLACEHOLDERS),
                     column))
        return input;
    TreeJoin join = input->join;
    join.extreme = column;
    join.wants_least = wants_least;
    Tree *narrowed = with_bound_keys(input->input, &join);
    return tree_join(narrowed, &join, input->relids);
}

static Tree *for_aggregates(Tree *input, const TreeGroup *group)
{
    const Aggref *only =
        list_length(group->aggregates) == 1 && group->keys == NIL ? linitial(group->aggregates) : NULL;
    if (only == NULL || !aggregate_is_extreme(only) || only->aggfilter)
        return input;
    return wanting_extremes(input, linitial(aggregate_operands(only)),
                            aggregate_extreme_kind(only) == AGGREGATE_MIN);
}

static Tree *for_first_row(Tree *input, const TreeWindow *window)
{
    const Ordering *ordering = &window->ordering;
    Datum count;
    if (window->calls || ordering->exprs == NIL || ordering->grouped_keys || ordering->partition_keys ||
        ordering->count == NULL || !constant_datum(ordering->count, &count) || DatumGetInt64(count) != 1)
        return input;
    Node *first = linitial(ordering->exprs);
    return wanting_extremes(input, first,
                            linitial_node(SortGroupClause, ordering->clauses)->sortop ==
                                lookup_type_cache(exprType(first), TYPECACHE_LT_OPR)->lt_opr);
}

static Tree *bind_group(const TreeBinder *binder, const Tree *tree, Tree *input)
{
    TreeGroup group = tree->group;
    group.binding = binder->binding;
    group.keys = lcons(binder->binding->id, list_copy(group.keys));
    group.key_refs = lcons_int(0, list_copy(group.key_refs));
    group.asked_keys = tree->rows * binder->binding->rows;
    return group.finer ? NULL : tree_group(input, &group, tree->relids);
}

static Tree *bind_window(const TreeBinder *binder, const Tree *tree, Tree *input)
{
    TreeWindow window = tree->window;
    SortGroupClause *by_id = makeNode(SortGroupClause);
    by_id->sortop = Int8LessOperator;
    window.ordering.clauses = lcons(by_id, list_copy(window.ordering.clauses));
    window.ordering.exprs = lcons(binder->binding->id, list_copy(window.ordering.exprs));
    window.ordering.grouped_keys++;
    window.ordering.partition_keys++;
    window.calls = list_copy(window.calls);
    ListCell *cell;
    foreach (cell, window.calls) {
        WindowCall *call = lfirst(cell) =
            memcpy(palloc(sizeof(WindowCall)), lfirst(cell), sizeof(WindowCall));
        call->frame.partition_keys++;
        call->frame.peer_keys++;
    }
    if (window.requirement)
        window.requirement = bind(binder, window.requirement);
    Tree *bound = tree_window(input, &window);
    bound->rows = Min(input->rows, tree->rows * binder->binding->rows);
    return bound;
}

static Tree *bind_members(const TreeBinder *binder, const Tree *tree)
{
    List *members = NIL;
    ListCell *cell;
    foreach (cell, tree->members)
        members = lappend(members, bind(binder, lfirst(cell)));
    if (list_member_ptr(members, NULL))
        return NULL;
    if (tree->kind == TREE_UNION)
        return tree_union(tree->root, tree->relids, members);
    TreeSet set = tree->set;
    set.binding = binder->binding;
    return tree_set(tree->root, tree->relids, members, &set);
}

/* Each reference to a CTE that depends on the Params computes it again. */
static Tree *bind_above(const TreeBinder *binder, const Tree *tree, Tree *input)
{
    switch (tree->kind) {
    case TREE_GROUP:
        return bind_group(binder, tree, for_aggregates(input, &tree->group));
    case TREE_WINDOW:
        return bind_window(binder, tree, for_first_row(input, &tree->window));
    case TREE_PROJECT:
        return tree->project.shared && !tree->repeatable
                   ? NULL
                   : tree_project(tree->root, tree->relids, input, tree->project.columns, false);
    case TREE_REPEAT:
        return tree_repeat(input, tree->repeat.count, tree->repeat.number, tree->repeat.function,
                           tree->rows / tree->input->rows);
    case TREE_CHECK:
        return tree_check(input, tree->exprs);
    default:
        return NULL;
    }
}

static Tree *bind_feed(const TreeBinder *binder, const Tree *feed)
{
    RelOptInfo *rel = feed->path->parent;
    Tree *whole =
        IS_SIMPLE_REL(rel) ? source_fed_whole(feed->root, rel, feed->path->pathtarget->exprs) : NULL;
    return whole && whole->kind == TREE_FILTER ? bind(binder, whole) : NULL;
}

static Tree *bind(const TreeBinder *binder, Tree *tree)
{
    check_stack_depth();
    if (tree->kind == TREE_ROW)
        return bindings_tree(binder, tree->root, tree->relids);
    if (joins_as_it_is(binder, tree))
        return join_bindings(binder, tree, NIL, tree->rows);
    if (tree->kind == TREE_FEED)
        return bind_feed(binder, tree);
    if (tree->kind == TREE_FILTER)
        return bind_filter(binder, tree);
    if (tree->kind == TREE_JOIN)
        return bind_join(binder, tree);
    if (tree->members)
        return bind_members(binder, tree);
    Tree *input = tree->input ? bind(binder, tree->input) : NULL;
    return input ? bind_above(binder, tree, input) : NULL;
}

Tree *tree_bind(Tree *tree, const Binding *binding)
{
    TreeBinder binder = {binding};
    ListCell *cell;
    foreach (cell, binding->params)
        binder.params = bms_add_member(binder.params, lfirst_node(Param, cell)->paramid);
    return bind(&binder, tree);
}

/* The node keeps its inner side unbound, and takes its estimates from a trial. */
Tree *tree_lateral_join(Tree *outer, const TreeJoin *join, Relids relids)
{
    /* Binding moves the conditions on outer rows, which may be all that keeps such code from running. */
    if (tree_runs_raising_code(join->inner))
        return NULL;
    List *values;
    List *params = lateral_params(join->inner, &values);
    const Binding *binding = binding_create(outer->root, params, estimate_combinations(outer, values));
    TreeJoin trial = *join;
    trial.is_lateral = true;
    trial.keys = lappend(list_copy(join->keys), binding_key(binding));
    trial.selectivity /= binding->rows;
    if ((trial.inner = tree_bind(join->inner, binding)) == NULL)
        return NULL;
    Tree *tree = tree_join(outer, &trial, relids);
    tree->cost += cost_of_binding(outer, values, binding->rows);
    tree->join.inner = join->inner;
    tree->join.keys = join->keys;
    tree->join.selectivity = join->selectivity;
    tree->repeatable &= join->inner->repeatable;
    return tree;
}
