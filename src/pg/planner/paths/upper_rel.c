/*
 * Trees for what follows FROM and WHERE: grouping, windows, DISTINCT, set operations and ORDER BY.
 *
 * Only the highest relation that the engine can compute is offered as a path. The paths below it stay
 * PostgreSQL's own, which makes them the fallback, and one program is built for the query.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/rel_state.h"

/* With a LIMIT, PostgreSQL sorts first and computes costly entries only for the rows that it returns. */
static bool may_be_postponed(const PlannerInfo *root, const TargetEntry *entry)
{
    return entry->ressortgroupref == 0 && root->parse->sortClause &&
           (root->parse->limitCount || root->tuple_fraction > 0);
}

/* The entries of the query's target that hold subqueries, and that the engine can compute as a whole. */
static List *target_subqueries(PlannerInfo *root, bool any_table)
{
    List *exprs = NIL;
    ListCell *cell;
    const Query *query = root->parse;
    if (root->glob->subroots == NIL || query->hasTargetSRFs ||
        contain_volatile_functions((Node *)root->processed_tlist))
        return NIL;
    foreach (cell, root->processed_tlist) {
        const TargetEntry *entry = lfirst(cell);
        Node *expr = (Node *)entry->expr;
        if ((any_table ? subplans_in(expr) != NIL : subplans_read_table(root, expr)) && !IsA(expr, Aggref) &&
            !may_be_postponed(root, entry) && clause_obstacle(root, expr) == NULL)
            exprs = lappend(exprs, expr);
    }
    return exprs;
}

void upper_rel_from_finished(PlannerInfo *root, RelOptInfo *rel)
{
    RelState *state = rel_state(rel);
    Tree *tree = rel_tree(rel);
    const QuerySteps *steps = tree ? query_steps(tree, state->joins) : NULL;
    if (steps && (steps->grouped || steps->windowed || steps->distinct))
        return;

    List *subqueries =
        query_groups(root) || root->parse->hasWindowFuncs ? NIL : target_subqueries(root, tree != NULL);
    if (tree == NULL && subqueries == NIL)
        return;
    Ordering *ordering = query_aggregates(root) ? ordering_for_grouping(root) : ordering_after_grouping(root);
    query_path_offer_rel(root, rel, ordering, subqueries);
}

/* NULL unless FROM has a tree. The partitions of a partitionwise grouping have none. */
static const QuerySteps *steps_over(PlannerInfo *root, const RelOptInfo *input)
{
    return rel_tree(query_from_rel(root)) && !IS_OTHER_REL(input) ? query_memo(root)->steps : NULL;
}

static const RelOptInfo *native_rel(PlannerInfo *root, const RelOptInfo *rel, const Ordering *ordering)
{
    return rel_for_order(root, rel, ordering ? ordering->pathkeys : NIL);
}

/* Would the engine's rows need a Sort above them, and so let a cursor move backwards where heap's cannot? */
static bool would_start_scrolling(PlannerInfo *root, const RelOptInfo *rel, const Ordering *ordering)
{
    return root->parent_root == NULL && rel_for_order(root, rel, root->sort_pathkeys) != rel &&
           !(ordering && pathkeys_contained_in(root->sort_pathkeys, ordering->pathkeys));
}

void upper_rel_consider_grouping(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel)
{
    const QuerySteps *steps = steps_over(root, input);
    if (steps == NULL || steps->grouped == NULL || steps->windowed || steps->distinct)
        return;

    List *having = (List *)root->parse->havingQual, *local = steps->local_having;
    List *pushed = list_truncate(list_copy(having), list_length(having) - list_length(local));
    List *inputs = grouping_inputs(root, &steps->grouped->group, list_make2(rel->reltarget->exprs, local));
    Offer offer = {.tree = steps->filtered,
                   .ordering = local ? NULL : ordering_after_grouping(root),
                   .local_clauses = local};
    if (would_start_scrolling(root, rel, offer.ordering))
        return;
    offer.fallback = path_grouping_with(root, native_rel(root, rel, offer.ordering), pushed, inputs);
    if (local == NIL && !root->parse->hasWindowFuncs)
        offer.subqueries = list_difference(target_subqueries(root, true), inputs);
    query_path_offer(root, rel, &offer);
}

void upper_rel_consider_windows(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel)
{
    const QuerySteps *steps = steps_over(root, input);
    if (steps == NULL || steps->windowed == NULL || steps->distinct)
        return;
    Offer offer = {.tree = steps->windowed, .ordering = ordering_after_windows(root)};
    if (would_start_scrolling(root, rel, offer.ordering))
        return;
    offer.fallback = path_windows_alone(root, native_rel(root, rel, offer.ordering));
    if (offer.fallback)
        offer.subqueries = list_difference(target_subqueries(root, true), offer.fallback->pathtarget->exprs);
    query_path_offer(root, rel, &offer);
}

void upper_rel_consider_distinct(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel)
{
    const QuerySteps *steps = steps_over(root, input);
    if (steps == NULL || steps->distinct == NULL)
        return;
    Offer offer = {.tree = steps->distinct, .ordering = ordering_for_result(root)};
    if (would_start_scrolling(root, rel, offer.ordering))
        return;
    offer.fallback = path_cheapest(native_rel(root, rel, offer.ordering));

    /* The target may still carry keys of GROUP BY, which nothing reads. */
    ListCell *cell;
    foreach (cell, offer.fallback && !root->parse->hasDistinctOn ? offer.fallback->pathtarget->exprs : NIL) {
        Node *expr = without_grouping_marks(root, lfirst(cell));
        offer.columns =
            lappend(offer.columns, list_member(steps->distinct->group.keys, expr)
                                       ? expr
                                       : (Node *)makeNullConst(exprType(expr), -1, exprCollation(expr)));
    }
    query_path_offer(root, rel, &offer);
}

/* PostgreSQL's own target names no relation, which EXPLAIN could not print, and may end in a flag of
 * its own. */
void upper_rel_consider_set_operation(PlannerInfo *root, RelOptInfo *rel)
{
    Offer offer = {
        .tree = query_sorted_tree(root), .fallback = path_cheapest(rel), .columns = query_columns(root)};
    if (offer.tree == NULL || offer.fallback == NULL)
        return;
    while (list_length(offer.columns) < list_length(offer.fallback->pathtarget->exprs))
        offer.columns = lappend(offer.columns, makeNullConst(INT4OID, -1, InvalidOid));
    offer.target = copy_pathtarget(offer.fallback->pathtarget);
    offer.target->exprs = offer.columns;
    query_path_offer(root, rel, &offer);
}
