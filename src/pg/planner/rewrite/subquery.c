/*
 * Turns the subqueries that PostgreSQL would run for each row, or hash, into something to join with.
 *
 * A reference to the outer query is a Param in one of the subquery's clauses. Such clauses are pulled up
 * through its tree, as far as that keeps their meaning. If a Param is left behind, the whole tree is bound
 * instead.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/binding.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/rewrite/query.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/params.h"
#include "pg/planner/tree/rel_state.h"

#define SIDEWAYS_SHARE 0.3 /* passing keys pays if it leaves less than this share of the rows */

typedef struct Pull {
    Subquery *subquery;
    Bitmapset *params;
} Pull;

/*
 * Moves the correlated clauses to the subquery, and returns the others. Behind a condition that may raise an
 * error, only those that an index could have tested are returned.
 */
static List *pull_clauses(Pull *pull, PlannerInfo *root, List *clauses)
{
    List *kept = NIL;
    ListCell *cell;
    foreach (cell, clauses) {
        bool must_wait =
            expr_may_raise((Node *)pull->subquery->conditions) && contain_mutable_functions(lfirst(cell));
        if (!must_wait && !uses_params(lfirst(cell), pull->params)) {
            kept = lappend(kept, lfirst(cell));
            continue;
        }
        JoinKey *key = correlation_key(lfirst(cell), pull->params);
        if (key == NULL) {
            pull->subquery->conditions = lappend(pull->subquery->conditions, lfirst(cell));
            key = correlation_hash_key(root, lfirst(cell), pull->params);
        }
        if (key)
            pull->subquery->keys = lappend(pull->subquery->keys, key);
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
    List *kept = pull_clauses(pull, tree->root, tree->filter.clauses);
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
    if (join.type == JOIN_FULL || join.is_lateral)
        return tree;
    int before = list_length(pull->subquery->keys);
    Tree *outer = pull_up(pull, tree->input);
    if (join.type == JOIN_INNER) {
        List *outer_keys = list_copy_tail(pull->subquery->keys, before);
        join.inner = pull_up(pull, join.inner);
        restore_join_keys(&join, outer_keys,
                          list_copy_tail(pull->subquery->keys, before + list_length(outer_keys)));
        join.conditions = pull_clauses(pull, tree->root, join.conditions);
    }
    return tree_join(outer, &join, tree->relids);
}

static Tree *pull_up(Pull *pull, Tree *tree)
{
    if (tree->kind == TREE_FILTER && tree->relids)
        return pull_from_filter(pull, tree);
    return tree->kind == TREE_JOIN ? pull_from_join(pull, tree) : tree;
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

static bool wants_one_row(const SubPlan *subplan)
{
    return subplan->subLinkType == EXPR_SUBLINK || subplan->subLinkType == ROWCOMPARE_SUBLINK;
}

/* What the engine computes for the subquery's own rows, and for the pairs that it tests, can have no step. */
static bool leaves_params(const Pull *pull)
{
    const Subquery *subquery = pull->subquery;
    PlannerInfo *root = subquery->tree->root;
    Bitmapset *left = tree_params(subquery->tree);
    ListCell *cell;
    foreach (cell, subquery->keys)
        left = bms_join(left, expr_params(root, (Node *)((JoinKey *)lfirst(cell))->inner));
    if (subquery->subplan->testexpr)
        left = bms_join(left, expr_params(root, (Node *)subquery->columns));
    return bms_overlap(left, pull->params) || contain_subplans((Node *)subquery->conditions) ||
           (root->init_plans && subquery->conditions);
}

static bool decorrelate(PlannerInfo *root, Subquery *subquery)
{
    const Query *query = root->parse;
    if (!query_is_plain(root) || query->groupClause || query->groupingSets || root->hasHavingQual ||
        query->distinctClause)
        return false;
    Tree *tree = query_from_tree(root);
    if (tree == NULL)
        return false;
    Pull pull = {subquery};
    ListCell *cell;
    foreach (cell, subquery->subplan->parParam)
        pull.params = bms_add_member(pull.params, lfirst_int(cell));
    subquery->tree = pull_up(&pull, tree);
    if (subquery->conditions ? wants_one_row(subquery->subplan) : subquery->keys == NIL)
        return false;
    return (!query->hasAggs || group_by_keys(root, subquery)) && !leaves_params(&pull);
}

List *subplan_params(const SubPlan *subplan)
{
    List *params = NIL;
    ListCell *id, *value;
    forboth (id, subplan->parParam, value, subplan->args)
        params = lappend(params, make_param_for(lfirst_int(id), lfirst(value)));
    return params;
}

Subquery *subquery_bind(PlannerInfo *subroot, SubPlan *subplan, const Binding *binding)
{
    Subquery *subquery = palloc(sizeof(Subquery));
    *subquery = (Subquery){subplan, .tree = query_tree(subroot), .keys = list_make1(binding_key(binding)),
                           .columns = query_columns(subroot), .binding = binding};
    if (subquery->tree == NULL || clause_obstacle(subroot, (Node *)subquery->columns) ||
        (subquery->tree = tree_bind(subquery->tree, binding)) == NULL)
        return NULL;
    return tree_is_safe_to_speculate(subquery->tree) ? subquery : NULL;
}

static List *index_conditions(const Plan *plan)
{
    return IsA(plan, IndexScan)         ? ((const IndexScan *)plan)->indexqual
           : IsA(plan, IndexOnlyScan)   ? ((const IndexOnlyScan *)plan)->indexqual
           : IsA(plan, BitmapIndexScan) ? ((const BitmapIndexScan *)plan)->indexqual
                                        : NIL;
}

/* The engine would test every pair of rows, where an index finds a range. Estimates do not tell
 * them apart. */
static bool finds_range_by_index(const Plan *plan, const Bitmapset *params)
{
    if (plan == NULL)
        return false;
    ListCell *cell;
    foreach (cell, index_conditions(plan))
        if (uses_params(lfirst(cell), params) &&
            !(is_opclause(lfirst(cell)) && get_oprrest(lfirst_node(OpExpr, cell)->opno) == F_EQSEL))
            return true;
    return finds_range_by_index(plan->lefttree, params) || finds_range_by_index(plan->righttree, params);
}

static bool analyze_correlated(PlannerInfo *subroot, Subquery *subquery)
{
    if (decorrelate(subroot, subquery) && tree_is_safe_to_speculate(subquery->tree))
        return true;
    SubPlan *subplan = subquery->subplan;
    double outer_rows = subquery->outer_rows, combinations = 1;
    Bitmapset *params = NULL;
    ListCell *id, *value;
    forboth (id, subplan->parParam, value, subplan->args) {
        params = bms_add_member(params, lfirst_int(id));
        combinations =
            Min(combinations * estimate_values(subroot->parent_root, lfirst(value)), Max(outer_rows, 1));
    }
    if (finds_range_by_index(planner_subplan_get_plan(subroot, subplan), params))
        return false;
    const Subquery *bound =
        subquery_bind(subroot, subplan, binding_create(subroot, subplan_params(subplan), combinations));
    if (bound)
        *subquery = *bound;
    subquery->outer_rows = outer_rows;
    return bound != NULL;
}

static bool may_use(Subquery *subquery, Tree *tree)
{
    subquery->tree = tree;
    return tree && tree_is_safe_to_speculate(tree);
}

/* If PostgreSQL might raise an error in computing a heap table's rows, the engine computes them. */
static bool analyze(PlannerInfo *subroot, Subquery *subquery)
{
    const Query *query = subroot->parse;
    subquery->columns = query_columns(subroot);
    bool computes_columns = clause_obstacle(subroot, (Node *)subquery->columns) == NULL;
    if (subquery->subplan->parParam)
        return computes_columns && analyze_correlated(subroot, subquery);
    if (computes_columns && query_tree(subroot))
        return may_use(subquery, query_tree(subroot));

    if (may_use(subquery, feed_of_query(subroot))) {
        subquery->columns = subquery->tree->path->pathtarget->exprs;
        return true;
    }
    return computes_columns && query_is_plain(subroot) && !query->hasAggs && !query->groupClause &&
           !query->groupingSets && !subroot->hasHavingQual && !query->hasDistinctOn &&
           (!query->distinctClause || !wants_one_row(subquery->subplan)) &&
           may_use(subquery, query_from_tree(subroot));
}

/* Analysing a subquery analyses those inside it several times, so results are kept. */
static const Subquery *analysis_of(PlannerInfo *subroot, SubPlan *subplan, double outer_rows)
{
    ListCell *cell;
    MemoryContext caller = MemoryContextSwitchTo(subroot->planner_cxt);
    QueryMemo *memo = query_memo(subroot);
    Subquery *subquery = NULL;
    foreach (cell, memo->analyses)
        if (((Subquery *)lfirst(cell))->outer_rows == outer_rows)
            subquery = lfirst(cell);
    if (subquery == NULL) {
        subquery = palloc(sizeof(Subquery));
        *subquery = (Subquery){.subplan = subplan, .outer_rows = outer_rows};
        if (!analyze(subroot, subquery))
            subquery->tree = NULL;
        memo->analyses = lappend(memo->analyses, subquery);
    }
    MemoryContextSwitchTo(caller);
    return subquery;
}

Subquery *subquery_analyze(PlannerInfo *root, SubPlan *subplan, double outer_rows)
{
    SubLinkType type = subplan->subLinkType;
    if (type == ARRAY_SUBLINK || type == MULTIEXPR_SUBLINK)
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
    foreach (cell, root->glob->subroots ? subplans_in(expr) : NIL) {
        PlannerInfo *subroot = subplan_root(root, lfirst(cell));
        const Tree *tree =
            subroot->parse->setOperations ? query_tree(subroot) : rel_tree(query_from_rel(subroot));
        if (tree && tree->reads_table)
            return true;
    }
    return false;
}

static bool tests_only_keys(const SubPlan *subplan)
{
    ListCell *cell;
    foreach (cell, make_ands_implicit((Expr *)subplan->testexpr))
        if (clause_as_key(lfirst(cell), 0) == NULL)
            return false;
    return true;
}

static double pairs_with_equal_keys(const Subquery *subquery, const Tree *outer)
{
    List *keys = NIL;
    ListCell *cell;
    foreach (cell, subquery->keys)
        keys = lappend(keys, ((JoinKey *)lfirst(cell))->inner);
    return outer->rows * subquery->tree->rows /
           (subquery->binding ? Max(subquery->binding->rows, 1)
                              : estimate_combinations(subquery->tree, keys));
}

static bool joins_by_test(const Subquery *subquery)
{
    return subquery->subplan->useHashTable && tests_only_keys(subquery->subplan);
}

Cost subquery_join_cost(const Subquery *subquery, const Tree *outer)
{
    Tree *inner = subquery->tree;
    TreeJoin join = {
        .type = JOIN_LEFT, .inner = inner, .keys = subquery->keys, .selectivity = 1 / inner->rows};
    JoinKey tested = {0};
    if (joins_by_test(subquery)) {
        tested.outer = linitial(subquery->columns);
        join.keys = list_make1(&tested);
    } else if (join.keys == NIL && !wants_one_row(subquery->subplan)) {
        join.type = JOIN_SEMI;
        join.conditions =
            list_concat_copy(make_ands_implicit((Expr *)subquery->subplan->testexpr), subquery->conditions);
        join.selectivity = DEFAULT_INEQ_SEL;
    }
    Cost binding = subquery->binding ? outer->cost + cost_of_binding(outer, subquery->subplan->args,
                                                                     subquery->binding->rows)
                                     : 0;
    return binding + cost_of_join(outer, &join);
}

Cost subquery_lookups_cost(const Subquery *subquery, const Tree *outer)
{
    Node *test = joins_by_test(subquery) ? NULL : subquery->subplan->testexpr;
    Cost each = cost_of_pair_lookups(outer->root, make_ands_implicit((Expr *)test)) +
                cost_of_pair_lookups(subquery->tree->root, subquery->conditions);
    return each > 0 ? each * pairs_with_equal_keys(subquery, outer) : 0;
}
