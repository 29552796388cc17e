/*
 * Trees for what follows FROM and WHERE: grouping, HAVING, DISTINCT, and ORDER BY.
 *
 * Only the highest relation that the engine can compute is offered as a path. The paths below it stay
 * PostgreSQL's own, which makes them the fallback, and one program is built for the query.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/paths/partial.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/paths/upper_rel.h"

/* Aggregates have no statistics, and people ask for the groups that stand out. */
#define HAVING_SELECTIVITY 0.1

static bool query_aggregates(const PlannerInfo *root)
{
    const Query *query = root->parse;
    return query->groupClause || query->groupingSets || query->hasAggs || root->hasHavingQual;
}

static bool query_groups(const PlannerInfo *root)
{
    return query_aggregates(root) || root->parse->distinctClause;
}

bool query_ignores_order(PlannerInfo *root)
{
    const Query *query = root->parse;
    if (query->hasWindowFuncs || query->hasDistinctOn)
        return false;
    ListCell *cell;
    foreach (cell, query_aggrefs(root))
        if (aggregate_obstacle(root, lfirst(cell)))
            return false;
    return query_groups(root) || query->sortClause;
}

bool query_is_plain(const PlannerInfo *root)
{
    Query *query = root->parse;
    return query->commandType == CMD_SELECT && !query->setOperations && !query->hasWindowFuncs &&
           !query->hasTargetSRFs && root->rowMarks == NIL && !limit_needed(query);
}

Tree *query_tree(PlannerInfo *root)
{
    if (!query_is_plain(root))
        return NULL;
    if (!query_groups(root))
        return rel_tree(query_from_rel(root));
    List *rels = root->upper_rels[root->parse->distinctClause ? UPPERREL_DISTINCT : UPPERREL_GROUP_AGG];
    return rels ? rel_tree(linitial(rels)) : NULL;
}

List *query_columns(const PlannerInfo *root)
{
    List *columns = NIL;
    ListCell *cell;
    foreach (cell, root->processed_tlist)
        if (!lfirst_node(TargetEntry, cell)->resjunk)
            columns =
                lappend(columns, without_grouping_marks(root, (Node *)lfirst_node(TargetEntry, cell)->expr));
    return columns;
}

static bool note_obstacle(PlannerInfo *root, const char *obstacle)
{
    if (obstacle)
        scan_path_note_obstacle(root, root->all_baserels, obstacle);
    return obstacle != NULL;
}

static Tree *distinct_tree(PlannerInfo *root, Tree *input, List *joins)
{
    TreeGroup group;
    return note_obstacle(root, grouping_of_distinct(root, &group)) ? NULL
                                                                   : grouping_tree(input, joins, &group);
}

static Tree *aggregation_tree(PlannerInfo *root, Tree *input, List *joins)
{
    TreeGroup group;
    return note_obstacle(root, grouping_of_query(root, &group)) ? NULL : grouping_tree(input, joins, &group);
}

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
    if (root->glob->subroots == NIL || query->hasWindowFuncs || query->hasTargetSRFs ||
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
    if (tree && query_aggregates(root)) {
        state->grouped = aggregation_tree(root, tree, state->joins);
        state->partial = state->grouped ? NULL : partial_tree(tree, state->joins);
        if (state->grouped == NULL && state->partial == NULL)
            state->tree = partial_without_duplicates(tree, rel);
    } else if (tree && root->parse->distinctClause) {
        state->grouped = distinct_tree(root, tree, state->joins);
    }

    List *subqueries = query_groups(root) ? NIL : target_subqueries(root, tree != NULL);
    if (tree ? state->grouped != NULL : subqueries == NIL)
        return;
    Ordering *ordering = !query_aggregates(root) ? ordering_after_grouping(root)
                         : state->partial        ? NULL
                                                 : ordering_for_grouping(root);
    query_path_offer_rel(root, rel, ordering, subqueries);
}

/* The engine takes HAVING's clauses up to the first that it cannot compute, which may guard the rest. */
static List *pushed_having(PlannerInfo *root)
{
    List *having = (List *)root->parse->havingQual;
    int count = 0;
    while (count < list_length(having) &&
           !note_obstacle(root, clause_obstacle(root, list_nth(having, count))))
        count++;
    return list_truncate(list_copy(having), count);
}

void upper_rel_consider_grouping(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel,
                                 const GroupPathExtraData *extra)
{
    const RelState *below = rel_state(input);
    if (below && below->partial)
        partial_offer(root, input, rel, below->partial, extra);
    if (below == NULL || below->grouped == NULL)
        return;
    List *pushed = pushed_having(root);
    List *local = list_copy_tail((List *)root->parse->havingQual, list_length(pushed));
    Tree *tree = tree_filter(below->grouped, (List *)without_grouping_marks(root, (Node *)pushed),
                             HAVING_SELECTIVITY, false);

    if (local == NIL) {
        RelState *state = rel_state_ensure(rel);
        state->tree = tree;
        if (root->parse->distinctClause && (state->grouped = distinct_tree(root, tree, NIL)))
            return;
    }
    List *inputs = grouping_inputs(root, &below->grouped->group, list_make2(rel->reltarget->exprs, local));
    Offer offer = {
        .tree = tree, .fallback = path_grouping_with(root, rel, pushed, inputs), .local_clauses = local};
    if (local == NIL) {
        offer.ordering = ordering_after_grouping(root);
        offer.subqueries = list_difference(target_subqueries(root, true), inputs);
    }
    query_path_offer(root, rel, &offer);
}

void upper_rel_consider_distinct(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel)
{
    const RelState *below = rel_state(input);
    if (below == NULL || below->grouped == NULL)
        return;
    rel_state_ensure(rel)->tree = below->grouped;
    Offer offer = {
        .tree = below->grouped, .fallback = path_cheapest(rel), .ordering = ordering_for_result(root)};

    /* The target may still carry keys of GROUP BY, which nothing reads. */
    ListCell *cell;
    foreach (cell, offer.fallback ? offer.fallback->pathtarget->exprs : NIL) {
        Node *expr = without_grouping_marks(root, lfirst(cell));
        offer.columns =
            lappend(offer.columns, list_member(below->grouped->group.keys, expr)
                                       ? expr
                                       : (Node *)makeNullConst(exprType(expr), -1, exprCollation(expr)));
    }
    query_path_offer(root, rel, &offer);
}
