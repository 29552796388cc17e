/*
 * Turns the subqueries that PostgreSQL would run for each row, or hash, into something to join with.
 *
 * A reference to the outer query is a Param in one of the subquery's clauses. Such clauses are pulled up
 * through its tree, as far as that keeps their meaning. Lowering refuses a Param that was left behind.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/paths/upper_rel.h"

#define SIDEWAYS_SHARE 0.3 /* passing keys pays if it leaves less than this share of the rows */

typedef struct Pull {
    Subquery *subquery;
    Bitmapset *params;
} Pull;

static JoinKey *correlation_key(const Pull *pull, Expr *clause)
{
    if (!is_opclause(clause) || list_length(((OpExpr *)clause)->args) != 2)
        return NULL;
    JoinKey *key = clause_as_key(clause, uses_params(get_leftop(clause), pull->params) ? 0 : 1);
    if (key == NULL || contain_var_clause((Node *)key->outer) ||
        uses_params((Node *)key->inner, pull->params))
        return NULL;
    return key;
}

/* Moves the correlated clauses to the subquery, and returns the others. */
static List *pull_clauses(Pull *pull, List *clauses)
{
    List *kept = NIL;
    ListCell *cell;
    foreach (cell, clauses) {
        JoinKey *key;
        if (!uses_params(lfirst(cell), pull->params))
            kept = lappend(kept, lfirst(cell));
        else if ((key = correlation_key(pull, lfirst(cell))))
            pull->subquery->keys = lappend(pull->subquery->keys, key);
        else
            pull->subquery->conditions = lappend(pull->subquery->conditions, lfirst(cell));
    }
    return kept;
}

/* Narrows the rows by the key of most values, if the outer query asks for few of them. */
static Tree *pass_sideways(Pull *pull, Tree *tree, List *keys)
{
    JoinKey *best = NULL;
    double outer_rows = pull->subquery->outer_rows;
    double most = outer_rows / SIDEWAYS_SHARE;
    ListCell *cell;
    foreach (cell, outer_rows > 0 ? keys : NIL) {
        double values = estimate_values(tree->root, (Node *)((JoinKey *)lfirst(cell))->inner);
        if (values > most) {
            most = values;
            best = lfirst(cell);
        }
    }
    if (best == NULL)
        return tree;
    pull->subquery->sideways = true;
    return tree_sideways(tree, best, outer_rows / most);
}

static Tree *pull_up(Pull *pull, Tree *tree);

static Tree *pull_from_filter(Pull *pull, Tree *tree)
{
    Tree *input = pull_up(pull, tree->input);
    int known = list_length(pull->subquery->keys);
    List *kept = pull_clauses(pull, tree->filter.clauses);
    Selectivity selectivity = tree->rows / tree->input->rows;
    if (list_length(kept) < list_length(tree->filter.clauses))
        selectivity =
            input->kind == TREE_SCAN ? clauselist_selectivity(tree->root, kept, 0, JOIN_INNER, NULL) : 1;
    return pass_sideways(pull, tree_filter(input, kept, selectivity, tree->filter.floats),
                         list_copy_tail(pull->subquery->keys, known));
}

/* PostgreSQL reduces a = b AND b = $1 to a = $1 AND b = $1. Without the Param, the join needs a = b again. */
static void restore_join_keys(TreeJoin *join, List *outer_keys, List *inner_keys)
{
    ListCell *outer_cell, *inner_cell;
    foreach (outer_cell, outer_keys) {
        foreach (inner_cell, inner_keys) {
            const JoinKey *outer = lfirst(outer_cell), *inner = lfirst(inner_cell);
            if (!equal(outer->outer, inner->outer) || outer->equality != inner->equality ||
                outer->collation != inner->collation || join->nulls_match ||
                exprType((Node *)outer->inner) != exprType((Node *)outer->outer))
                continue;
            JoinKey *key = palloc(sizeof(JoinKey));
            *key = *inner;
            key->outer = outer->inner;
            join->keys = lappend(list_copy(join->keys), key);
            join->selectivity /= estimate_values(join->inner->root, (Node *)key->inner);
        }
    }
}

static Tree *pull_from_join(Pull *pull, Tree *tree)
{
    TreeJoin join = tree->join;
    if (join.type == JOIN_FULL)
        return tree;
    int before = list_length(pull->subquery->keys);
    Tree *outer = pull_up(pull, tree->input);
    if (join.type == JOIN_INNER) {
        List *outer_keys = list_copy_tail(pull->subquery->keys, before);
        join.inner = pull_up(pull, join.inner);
        restore_join_keys(&join, outer_keys,
                          list_copy_tail(pull->subquery->keys, before + list_length(outer_keys)));
        join.conditions = pull_clauses(pull, join.conditions);
    }
    return tree_join(outer, &join, tree->relids);
}

static Tree *pull_up(Pull *pull, Tree *tree)
{
    if (tree->kind == TREE_FILTER && tree->relids)
        return pull_from_filter(pull, tree);
    return tree->kind == TREE_JOIN ? pull_from_join(pull, tree) : tree;
}

/* A subquery of one heap table. The engine runs its clauses, as they may raise for rows never asked for. */
static Tree *heap_table_tree(PlannerInfo *root)
{
    int relid;
    if (!bms_get_singleton_member(root->all_baserels, &relid))
        return NULL;
    const RangeTblEntry *rte = root->simple_rte_array[relid];
    RelOptInfo *rel = root->simple_rel_array[relid];
    if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample || rel->fdwroutine ||
        IS_DUMMY_REL(rel) || root->placeholder_list)
        return NULL;

    List *clauses = clauses_of(clauses_in_order(root, rel->baserestrictinfo));
    List *columns =
        pull_var_clause((Node *)list_make2(root->processed_tlist, clauses), PVC_RECURSE_AGGREGATES);
    if (clause_obstacle(root, (Node *)clauses) || clause_obstacle(root, (Node *)columns))
        return NULL;
    Tree *feed = tree_feed(root, path_scan_with(root, rel, NIL, columns), true);
    return tree_filter(feed, clauses, rel->rows / feed->rows, false);
}

static bool group_by_keys(PlannerInfo *root, Subquery *subquery)
{
    TreeGroup group;
    if (subquery->subplan->subLinkType != EXPR_SUBLINK || grouping_of_query(root, &group))
        return false;
    ListCell *cell;
    foreach (cell, subquery->keys)
        group.keys = lappend(group.keys, ((JoinKey *)lfirst(cell))->inner);
    group.join_keys = subquery->keys;
    group.asked_keys = subquery->sideways ? subquery->outer_rows : INFINITY;
    subquery->tree = tree_group(subquery->tree, &group, NULL);
    subquery->grouped = true;
    return true;
}

static bool decorrelate(PlannerInfo *root, Subquery *subquery)
{
    const Query *query = root->parse;
    if (!query_is_plain(root) || root->init_plans || query->groupClause || query->groupingSets ||
        root->hasHavingQual || query->distinctClause)
        return false;
    Tree *tree = rel_tree(query_from_rel(root));
    if (tree == NULL && (tree = heap_table_tree(root)) == NULL)
        return false;

    Pull pull = {subquery};
    ListCell *cell;
    foreach (cell, subquery->subplan->parParam)
        pull.params = bms_add_member(pull.params, lfirst_int(cell));
    subquery->tree = pull_up(&pull, tree);
    if (subquery->conditions ? subquery->subplan->subLinkType == EXPR_SUBLINK : subquery->keys == NIL)
        return false;
    return !query->hasAggs || group_by_keys(root, subquery);
}

static bool analyze(PlannerInfo *subroot, Subquery *subquery)
{
    subquery->columns = query_columns(subroot);
    bool computes_columns = clause_obstacle(subroot, (Node *)subquery->columns) == NULL;
    if (subquery->subplan->parParam)
        return computes_columns && decorrelate(subroot, subquery);

    subquery->tree = computes_columns ? query_tree(subroot) : NULL;
    if (subquery->tree == NULL && (subquery->tree = feed_of_query(subroot)))
        subquery->columns = subquery->tree->path->pathtarget->exprs;
    return subquery->tree != NULL;
}

/* Analysing a subquery analyses those inside it several times, so results are kept. */
static const Subquery *analysis_of(PlannerInfo *subroot, SubPlan *subplan, double outer_rows)
{
    ListCell *cell;
    MemoryContext caller = MemoryContextSwitchTo(subroot->planner_cxt);
    RelState *state = rel_state_ensure(fetch_upper_rel(subroot, UPPERREL_FINAL, NULL));
    Subquery *subquery = NULL;
    foreach (cell, state->analyses)
        if (((Subquery *)lfirst(cell))->outer_rows == outer_rows)
            subquery = lfirst(cell);
    if (subquery == NULL) {
        subquery = palloc(sizeof(Subquery));
        *subquery = (Subquery){.subplan = subplan, .outer_rows = outer_rows};
        if (!analyze(subroot, subquery))
            subquery->tree = NULL;
        state->analyses = lappend(state->analyses, subquery);
    }
    MemoryContextSwitchTo(caller);
    return subquery;
}

Subquery *subquery_analyze(PlannerInfo *root, SubPlan *subplan, double outer_rows)
{
    SubLinkType type = subplan->subLinkType;
    if (type != EXISTS_SUBLINK && type != ANY_SUBLINK && type != ALL_SUBLINK && type != EXPR_SUBLINK)
        return NULL;
    if (clause_obstacle(root, (Node *)subplan->args) || clause_obstacle(root, subplan->testexpr))
        return NULL;

    /* Estimates are rough, and rounding them leaves few analyses to keep. */
    double rounded = subplan->parParam && outer_rows >= 1 ? exp2(ceil(log2(outer_rows))) : 0;
    const Subquery *known = analysis_of(subplan_root(root, subplan), subplan, rounded);
    if (known->tree == NULL)
        return NULL;
    Subquery *subquery = palloc(sizeof(Subquery));
    *subquery = *known;
    subquery->subplan = subplan;
    return subquery;
}

bool subplans_read_table(PlannerInfo *root, Node *expr)
{
    ListCell *cell;
    foreach (cell, root->glob->subroots ? subplans_in(expr) : NIL)
        if (rel_tree(query_from_rel(subplan_root(root, lfirst(cell)))))
            return true;
    return false;
}

Cost subquery_join_cost(const Subquery *subquery, const Tree *outer)
{
    Tree *inner = subquery->tree;
    TreeJoin join = {
        .type = JOIN_LEFT, .inner = inner, .keys = subquery->keys, .selectivity = 1 / inner->rows};
    JoinKey tested = {0};
    if (subquery->subplan->useHashTable) {
        tested.outer = linitial(subquery->columns);
        join.keys = list_make1(&tested);
    }
    return cost_of_join(outer, &join);
}
