/* Builds the nodes of logical trees and estimates them. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/rewrite/subquery.h"

/* PostgreSQL expects an anti join over like keys to leave nothing, but nobody asks for nothing. */
#define LEAST_UNMATCHED 0.2

static Tree *tree_create(TreeKind kind, PlannerInfo *root, Relids relids)
{
    Tree *tree = palloc0(sizeof(Tree));
    *tree = (Tree){.kind = kind, .root = root, .relids = relids, .repeatable = true};
    return tree;
}

static void tree_consume(Tree *tree, const Tree *input)
{
    tree->cost += input->cost;
    tree->feed_cost += input->feed_cost;
    tree->reads_table |= input->reads_table;
    tree->repeatable &= input->repeatable;
}

static Tree *tree_above(TreeKind kind, Tree *input)
{
    Tree *tree = tree_create(kind, input->root, input->relids);
    tree->input = input;
    tree->rows = input->rows;
    tree_consume(tree, input);
    return tree;
}

static void tree_consume_subqueries(Tree *tree, Node *exprs)
{
    ListCell *cell;
    foreach (cell, subplans_in(exprs)) {
        Subquery *subquery = subquery_analyze(tree->root, lfirst(cell), tree->input->rows);
        if (subquery == NULL)
            continue;
        tree_consume(tree, subquery->tree);
        tree->cost += subquery_join_cost(subquery, tree->input);
    }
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

Tree *tree_filter(Tree *input, List *clauses, Selectivity selectivity, bool floats)
{
    if (clauses == NIL)
        return input;
    Tree *tree = tree_above(TREE_FILTER, input);
    tree->filter.clauses = clauses;
    tree->filter.floats = floats;
    tree->rows = clamp_row_est(input->rows * Min(selectivity, 1));
    tree->cost += cost_of_filter(list_length(clauses), input->rows, tree->rows);
    tree_consume_subqueries(tree, (Node *)clauses);
    return tree;
}

Tree *tree_subqueries(Tree *input, List *exprs)
{
    Tree *tree = tree_above(TREE_SUBQUERIES, input);
    tree->exprs = exprs;
    tree_consume_subqueries(tree, (Node *)exprs);
    return tree;
}

Tree *tree_project(PlannerInfo *root, const RelOptInfo *rel, Tree *input, List *columns, bool shared)
{
    Tree *tree = tree_above(TREE_PROJECT, input);
    tree_consume_subqueries(tree, (Node *)columns);
    tree->root = root;
    tree->relids = rel->relids;
    tree->project.columns = columns;
    tree->project.shared = shared;
    return tree;
}

Tree *tree_prepaid(const Tree *tree)
{
    Tree *copy = memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
    copy->cost = copy->feed_cost = 0;
    return copy;
}

Tree *tree_union(PlannerInfo *root, const RelOptInfo *rel, List *members)
{
    Tree *tree = tree_create(TREE_UNION, root, rel->relids);
    tree->members = members;
    ListCell *cell;
    foreach (cell, members) {
        tree_consume(tree, lfirst(cell));
        tree->rows += ((Tree *)lfirst(cell))->rows;
    }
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

static double join_rows(const Tree *outer, const TreeJoin *join)
{
    double pairs = outer->rows * join->inner->rows * join->selectivity;
    switch (join->type) {
    case JOIN_LEFT:
        return Max(pairs, outer->rows);
    case JOIN_FULL:
        return Max(pairs, Max(outer->rows, join->inner->rows));
    case JOIN_SEMI:
        return outer->rows * join->matched;
    case JOIN_ANTI:
        return outer->rows * Max(1 - join->matched, LEAST_UNMATCHED);
    default:
        return pairs;
    }
}

static Tree *cheaper_join(Tree *outer, const TreeJoin *join, Relids relids)
{
    Tree *tree = tree_above(TREE_JOIN, outer);
    tree_consume(tree, join->inner);
    tree->relids = relids;
    tree->rows = clamp_row_est(join_rows(outer, join));
    tree->join = *join;

    tree->join.builds_outer = false;
    Cost building_inner = cost_of_join(outer, &tree->join);
    tree->join.builds_outer = true;
    Cost building_outer = cost_of_join(outer, &tree->join);
    tree->join.builds_outer = building_outer < building_inner;
    tree->cost += Min(building_inner, building_outer);
    return tree;
}

static bool floats_over(const Tree *side, const Tree *join)
{
    return side->kind == TREE_FILTER && side->filter.floats && join->rows < side->rows / 2;
}

static Tree *filter_again(const Tree *filter, Tree *input)
{
    return tree_filter(input, filter->filter.clauses, filter->rows / filter->input->rows, true);
}

Tree *tree_join(Tree *outer, const TreeJoin *join, Relids relids)
{
    Tree *tree = cheaper_join(outer, join, relids);
    if (join->type != JOIN_FULL && floats_over(outer, tree))
        return filter_again(outer, tree_join(outer->input, join, relids));
    if (join->type == JOIN_INNER && floats_over(join->inner, tree)) {
        TreeJoin unfiltered = *join;
        unfiltered.inner = join->inner->input;
        return filter_again(join->inner, tree_join(outer, &unfiltered, relids));
    }
    return tree;
}

/* A float sum depends on the order of its terms, and so may whatever is computed from it. */
static bool aggregates_repeat(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates) {
        const Aggref *aggref = lfirst(cell);
        if (aggref->aggtype == FLOAT4OID || aggref->aggtype == FLOAT8OID)
            return false;
    }
    return true;
}

Tree *tree_group(Tree *input, const TreeGroup *group, Relids relids)
{
    Tree *tree = tree_above(TREE_GROUP, input);
    tree->relids = relids;
    tree->group = *group;
    if (group->keys == NIL)
        tree->rows = 1;
    else if (group->join_keys)
        tree->rows = Min(estimate_correlated_groups(input, group->keys), group->asked_keys);
    else if (input->relids)
        tree->rows = estimate_groups(input, group->keys);
    tree->cost += cost_of_group(input, group, tree->rows);
    tree->repeatable &= aggregates_repeat(group->aggregates);
    tree_consume_subqueries(tree, (Node *)list_make2(group->keys, group->aggregates));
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
