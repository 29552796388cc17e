/* Builds the nodes of logical trees and estimates them. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/tree.h"

Tree *tree_create(TreeKind kind, PlannerInfo *root, Relids relids)
{
    Tree *tree = palloc0(sizeof(Tree));
    *tree = (Tree){.kind = kind, .root = root, .relids = relids, .surprise = 1, .repeatable = true};
    return tree;
}

void tree_consume(Tree *tree, const Tree *input)
{
    tree->cost += input->cost;
    tree->feed_cost += input->feed_cost;
    tree->lookup_cost += input->lookup_cost;
    tree->surprise = Max(tree->surprise, input->surprise);
    tree->reads_table |= input->reads_table;
    tree->cte_owner = tree->cte_owner ? tree->cte_owner : input->cte_owner;
    tree->repeatable &= input->repeatable;
}

Tree *tree_above(TreeKind kind, Tree *input)
{
    Tree *tree = tree_create(kind, input->root, input->relids);
    tree->input = input;
    tree->rows = input->rows;
    tree->bound = input->bound;
    tree->lateral = input->lateral;
    bool keeps_order = kind != TREE_JOIN && kind != TREE_GROUP && kind != TREE_REPEAT;
    tree->is_ordered = keeps_order && input->is_ordered;
    tree->is_sorted = keeps_order && input->is_sorted;
    tree_consume(tree, input);
    return tree;
}

Tree *tree_scan(PlannerInfo *root, const RelOptInfo *rel, List *parts, double rows)
{
    Tree *tree = tree_create(TREE_SCAN, root, rel->relids);
    tree->parts = parts;
    tree->rows = clamp_row_est(rows);
    tree->cost = cost_of_scan(rows);
    tree->reads_table = true;
    return tree;
}

Tree *tree_feed(PlannerInfo *root, Path *path, bool repeatable)
{
    Tree *tree = tree_create(TREE_FEED, root, path->parent->relids);
    tree->path = path;
    tree->rows = clamp_row_est(path->rows);
    tree->cost = tree->feed_cost = cost_of_feed(path);
    tree->repeatable = repeatable;
    return tree;
}

Tree *tree_prepaid(const Tree *tree, const PlannerInfo *owner)
{
    Tree *copy = memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
    if (tree->cte_owner || tree->cost - tree->feed_cost > cost_of_request())
        copy->cte_owner = owner;
    copy->cost = copy->feed_cost = copy->lookup_cost = 0;
    return copy;
}

Tree *tree_row(PlannerInfo *root, Relids relids)
{
    Tree *tree = tree_create(TREE_ROW, root, relids);
    tree->rows = 1;
    return tree;
}

Tree *tree_union(PlannerInfo *root, Relids relids, List *members)
{
    Tree *tree = tree_create(TREE_UNION, root, relids);
    tree->members = members;
    tree->bound = ((Tree *)linitial(members))->bound;
    ListCell *cell;
    foreach (cell, members) {
        const Tree *member = lfirst(cell);
        tree_consume(tree, member);
        tree->rows += member->rows;
        tree->lateral = list_concat(tree->lateral, member->lateral);
        tree->is_ordered |= member->is_ordered;
        tree->is_sorted |= member->is_sorted;
    }
    return tree;
}

/* As PostgreSQL does, it takes every row for distinct. */
Tree *tree_set(PlannerInfo *root, Relids relids, List *members, const TreeSet *set)
{
    Tree *tree = tree_union(root, relids, members);
    tree->kind = TREE_SET;
    tree->set = *set;
    tree->is_ordered = tree->is_sorted = false;
    tree->cost += cost_of_group(tree, &(TreeGroup){.keys = set->columns}, tree->rows);
    if (set->operation != SETOP_UNION)
        tree->rows = ((Tree *)linitial(members))->rows;
    if (set->operation == SETOP_INTERSECT)
        tree->rows = Min(tree->rows, ((Tree *)lsecond(members))->rows);
    return tree;
}

Tree *tree_check(Tree *input, List *conditions)
{
    if (conditions == NIL)
        return input;
    Tree *tree = tree_above(TREE_CHECK, input);
    tree->exprs = conditions;
    return tree;
}

Tree *tree_window(Tree *input, const TreeWindow *window)
{
    Tree *tree = tree_above(TREE_WINDOW, input);
    tree->window = *window;
    tree->rows = estimate_rows_kept(input, &window->ordering);
    tree->cost += cost_of_ordering(input, &window->ordering, tree->rows) +
                  cost_of_calls(list_length(window->calls), tree->rows);
    tree->is_ordered = true;
    tree->is_sorted &= window->ordering.exprs == NIL;
    return tree;
}

Tree *tree_repeat(Tree *input, Node *count, Param *number, Oid function, double times)
{
    Tree *tree = tree_above(TREE_REPEAT, input);
    tree->repeat.count = count;
    tree->repeat.number = number;
    tree->repeat.function = function;
    tree->rows = clamp_row_est(input->rows * times);
    tree->cost += cost_of_calls(1, tree->rows);
    return tree;
}

Tree *tree_sideways(Tree *input, JoinKey *key, Selectivity selectivity)
{
    Tree *tree = tree_above(TREE_SIDEWAYS, input);
    tree->key = key;
    tree->rows = clamp_row_est(input->rows * selectivity);
    tree->cost += cost_of_filter(1, input->rows, tree->rows);
    return tree;
}

bool tree_computes(const Tree *tree)
{
    ListCell *cell;
    switch (tree->kind) {
    case TREE_SCAN:
    case TREE_FEED:
        return false;
    case TREE_PROJECT:
        return tree->input->root == tree->root && tree_computes(tree->input);
    case TREE_UNION:
        foreach (cell, tree->members)
            if (tree_computes(lfirst(cell)))
                return true;
        return false;
    default:
        return true;
    }
}

List *tree_inputs(const Tree *tree)
{
    List *inputs = tree->input ? list_make1(tree->input) : list_copy(tree->members);
    if (tree->kind == TREE_JOIN)
        return lappend(inputs, tree->join.inner);
    return tree->kind == TREE_WINDOW && tree->window.requirement ? lappend(inputs, tree->window.requirement)
                                                                 : inputs;
}

const TreeGroup *tree_grouping(const Tree *tree)
{
    for (; tree && tree->relids == NULL; tree = tree->input)
        if (tree->kind == TREE_GROUP)
            return &tree->group;
    return NULL;
}

static List *join_exprs(const TreeJoin *join)
{
    List *exprs = list_copy(join->conditions);
    ListCell *cell;
    foreach (cell, join->keys)
        exprs = lappend(lappend(exprs, ((JoinKey *)lfirst(cell))->outer), ((JoinKey *)lfirst(cell))->inner);
    foreach (cell, join->is_lateral ? join->inner->lateral : NIL)
        exprs = lappend(exprs, lfirst_node(PlannerParamItem, cell)->item);
    return exprs;
}

static List *window_exprs(const TreeWindow *window)
{
    List *exprs = lappend(list_copy(window->ordering.exprs), window->ordering.count);
    ListCell *cell;
    foreach (cell, window->calls) {
        const WindowCall *call = lfirst(cell);
        exprs = lappend(exprs, list_make3(call->function, call->frame.offsets[0], call->frame.offsets[1]));
    }
    return exprs;
}

List *tree_exprs(const Tree *tree)
{
    switch (tree->kind) {
    case TREE_FILTER:
        return tree->filter.clauses;
    case TREE_JOIN:
        return join_exprs(&tree->join);
    case TREE_GROUP:
        return list_make2(tree->group.keys, tree->group.aggregates);
    case TREE_PROJECT:
        return tree->project.columns;
    case TREE_SUBQUERIES:
    case TREE_CHECK:
        return tree->exprs;
    case TREE_WINDOW:
        return window_exprs(&tree->window);
    case TREE_REPEAT:
        return list_make1(tree->repeat.count);
    default:
        return NIL;
    }
}
