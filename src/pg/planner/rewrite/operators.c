#include "postgres.h"

#include <math.h>

#include "pg/planner/rewrite/operators.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/expr_map.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/alternatives.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"

static void charge_lookups(Tree *tree, Cost cost)
{
    tree->cost += cost;
    tree->lookup_cost += cost;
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
        charge_lookups(tree, subquery_lookups_cost(subquery, tree->input));
    }
}

static bool has_lookup(PlannerInfo *root, Node *expr)
{
    if (!IsA(expr, Aggref))
        return expr_has_lookup(root, expr);
    ListCell *cell;
    foreach (cell, ((Aggref *)expr)->args)
        if (expr_has_lookup(root, (Node *)lfirst_node(TargetEntry, cell)->expr))
            return true;
    return false;
}

static double distinct_operands(const Tree *input, Node *expr, double rows)
{
    List *columns =
        input->relids
            ? exprs_distinct(pull_var_clause(expr, PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
                                                       PVC_RECURSE_PLACEHOLDERS))
            : NIL;
    return columns ? Min(estimate_combinations(input, columns), rows) : rows;
}

/* What the engine lacks is paid for once for each distinct set of the columns that it reads, in so many rows.
 */
static void tree_consume_lookup(Tree *tree, Node *expr, double rows)
{
    Cost each = cost_of_foreign_calls(expr);
    bool is_foreign = IsA(expr, Aggref) && aggregate_is_foreign((Aggref *)expr);
    if (each > 0 || is_foreign || has_lookup(tree->root, expr))
        charge_lookups(tree,
                       cost_of_lookup(each, is_foreign ? rows : distinct_operands(tree->input, expr, rows)));
    else if (!IsA(expr, Aggref) && expr_reads_bytes(expr))
        tree->cost += cost_of_reading_bytes(distinct_operands(tree->input, expr, rows));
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
    ListCell *cell;
    foreach (cell, clauses)
        tree_consume_lookup(tree, lfirst(cell),
                            input->rows * pow(tree->rows / input->rows,
                                              (double)foreach_current_index(cell) / list_length(clauses)));
    return tree;
}

Tree *tree_subqueries(Tree *input, List *exprs)
{
    Tree *tree = tree_above(TREE_SUBQUERIES, input);
    tree->exprs = exprs;
    tree_consume_subqueries(tree, (Node *)exprs);
    return tree;
}

/* An aggregate is computed by its grouping in any case, unless it is a lookup. */
Tree *tree_evaluating(Tree *input, List *exprs)
{
    List *checks = NIL;
    ListCell *cell;
    foreach (cell, exprs)
        if ((!IsA(lfirst(cell), Aggref) || aggregate_is_foreign(lfirst(cell))) &&
            value_may_raise(input->root, lfirst(cell)))
            checks = lappend(checks, make_orclause(list_make2(make_is_not_null(lfirst(cell)),
                                                              makeBoolConst(true, false))));
    return tree_check(input, checks);
}

/* The rows that a frame may span. */
static double frame_size(const Tree *tree, const WindowFrame *frame)
{
    if (!(frame->options & (FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING)))
        return 1;
    List *keys = list_truncate(list_copy(tree->window.ordering.exprs), frame->partition_keys);
    return keys == NIL           ? tree->rows
           : tree->input->relids ? tree->rows / estimate_groups(tree->input, keys)
                                 : 1;
}

void tree_consume_arrays(Tree *window)
{
    ListCell *cell;
    foreach (cell, window->window.calls) {
        const WindowCall *call = lfirst(cell);
        if (aggregate_is_array(call->function->winfnoid))
            charge_lookups(window, cost_of_calls(1, window->rows * frame_size(window, &call->frame)));
    }
}

Tree *tree_project(PlannerInfo *root, Relids relids, Tree *input, List *columns, bool shared)
{
    Tree *tree = tree_above(TREE_PROJECT, input);
    tree_consume_subqueries(tree, (Node *)columns);
    tree->root = root;
    tree->relids = relids;
    tree->project.columns = columns;
    tree->project.shared = shared;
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
        return outer->rows * (1 - join->matched);
    default:
        return join->extreme ? Min(pairs, join->inner->rows) : pairs;
    }
}

/* Probing would mark each of the many pairs that an inequality leaves, where one decides an outer row. */
static bool may_build(const TreeJoin *join, bool outer)
{
    if (join->extreme || (join->alternatives && join->type == JOIN_LEFT))
        return outer;
    return !outer || join->keys || (join->type != JOIN_SEMI && join->type != JOIN_ANTI);
}

/* Pairs that bring the same operands share a lookup, and cost only their collection. */
static Cost join_lookups_cost(const Tree *outer, const TreeJoin *join)
{
    Cost each = cost_of_pair_lookups(outer->root, join->conditions);
    if (each == 0)
        return 0;
    double pairs = outer->rows * join->inner->rows, operands = 1;
    ListCell *cell;
    foreach (cell, join->keys)
        pairs /= Max(estimate_values(outer->root, (Node *)((JoinKey *)lfirst(cell))->outer), 1);
    pairs = Max(pairs, outer->rows * join->inner->rows * join->selectivity);
    foreach (cell, exprs_distinct(pull_var_clause((Node *)join->conditions, PVC_RECURSE_AGGREGATES |
                                                                                PVC_RECURSE_WINDOWFUNCS |
                                                                                PVC_RECURSE_PLACEHOLDERS)))
        operands = Min(operands * estimate_values(outer->root, lfirst(cell)), pairs);
    return each * operands + cost_of_calls(1, pairs);
}

static Tree *cheaper_join(Tree *outer, const TreeJoin *join, Relids relids)
{
    Tree *tree = tree_above(TREE_JOIN, outer);
    tree_consume(tree, join->inner);
    tree->relids = relids;
    if (!join->is_lateral)
        tree->lateral = list_concat_copy(outer->lateral, join->inner->lateral);
    if (join->type == JOIN_INNER && !join->is_lateral)
        tree->bound = bms_union(outer->bound, join->inner->bound);
    tree->rows = clamp_row_est(join_rows(outer, join));
    tree->join = *join;
    tree->join.alternatives = join_alternatives(outer, join);

    tree->join.builds_outer = false;
    Cost building_inner = may_build(&tree->join, false) ? cost_of_join(outer, &tree->join) : INFINITY;
    tree->join.builds_outer = true;
    Cost building_outer = may_build(&tree->join, true) ? cost_of_join(outer, &tree->join) : INFINITY;
    tree->join.builds_outer = building_outer < building_inner;
    tree->cost += Min(building_inner, building_outer);
    charge_lookups(tree, join_lookups_cost(outer, join));

    /* The probing side runs once for each alternative. */
    const Tree *probing = tree->join.builds_outer ? join->inner : outer;
    if (tree->join.alternatives && join->type != JOIN_SEMI && join->type != JOIN_ANTI)
        tree->cost += (list_length(tree->join.alternatives) - 1) * (probing->cost - probing->feed_cost);
    return tree;
}

/* A clause without a subquery may be all that keeps the join's own expressions from raising an error. */
static bool floats_over(const Tree *side, const Tree *join)
{
    return side->kind == TREE_FILTER && side->filter.floats && join->rows < side->rows / 2 &&
           (contain_subplans(linitial(side->filter.clauses)) ||
            !value_may_raise(join->root, (Node *)tree_exprs(join)));
}

static Tree *filter_again(const Tree *filter, Tree *input)
{
    return tree_filter(input, filter->filter.clauses, filter->rows / filter->input->rows, true);
}

Tree *tree_join(Tree *outer, const TreeJoin *join, Relids relids)
{
    Tree *tree = cheaper_join(outer, join, relids);
    if (join->is_lateral || join->extreme)
        return tree;
    if (join->type != JOIN_FULL && floats_over(outer, tree))
        return filter_again(outer, tree_join(outer->input, join, relids));
    if (join->type == JOIN_INNER && floats_over(join->inner, tree)) {
        TreeJoin unfiltered = *join;
        unfiltered.inner = join->inner->input;
        return filter_again(join->inner, tree_join(outer, &unfiltered, relids));
    }
    return tree;
}

/* A float sum and a list depend on the order of their rows, and so may whatever is computed from them. */
static bool aggregates_repeat(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates) {
        const Aggref *aggref = lfirst(cell);
        if (aggref->aggtype == FLOAT4OID || aggref->aggtype == FLOAT8OID ||
            (aggref->aggkind == AGGKIND_NORMAL && !aggref->aggdistinct && aggregate_is_ordered(aggref)))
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
    else if (group->binding)
        tree->rows = clamp_row_est(Min(input->rows, group->asked_keys));
    else if (group->join_keys)
        tree->rows = Min(estimate_combinations(input, group->keys), group->asked_keys);
    else if (input->relids)
        tree->rows = estimate_groups(input, group->keys);
    tree->cost += cost_of_group(input, group, tree->rows);
    tree->repeatable &= aggregates_repeat(group->aggregates);
    tree_consume_subqueries(tree, (Node *)list_make2(group->keys, group->aggregates));
    ListCell *cell;
    foreach (cell, list_concat_copy(group->keys, group->aggregates))
        tree_consume_lookup(tree, lfirst(cell), input->rows);
    return tree;
}
