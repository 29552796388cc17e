/* Trees for joins. PostgreSQL's search enumerates the legal orders; the engine's costs choose among them. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/paths/base_rel.h"
#include "pg/planner/paths/join_rel.h"
#include "pg/planner/rewrite/binding.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/tree/selectivity.h"

#define FEW_PARTNERS 4 /* a scan tests so many for each row at little cost */

/* A join's RestrictInfos, by what the engine does with them. */
typedef struct JoinClauses {
    List *keys;
    List *conditions;
    List *filters; /* on the joined rows */
} JoinClauses;

static bool holds_tree(const PlannerInfo *root, const RelOptInfo *rel)
{
    for (int relid = -1; (relid = bms_next_member(rel->relids, relid)) >= 0;)
        if (root->simple_rel_array[relid] && rel_tree(root->simple_rel_array[relid]))
            return true;
    return false;
}

/* A join that the engine cannot finish is a feed only once its parts have been offered to PostgreSQL. */
static Tree *input_tree(PlannerInfo *root, RelOptInfo *rel)
{
    const RelState *state = rel_state(rel);
    if (rel_tree(rel))
        return state->tree;
    if (IS_DUMMY_REL(rel))
        return feed_of_rel(root, rel);
    if (IS_SIMPLE_REL(rel))
        return base_rel_without_table(root, rel);
    return (state && state->offered) || !holds_tree(root, rel) ? feed_of_rel(root, rel) : NULL;
}

static JoinKey *key_between(PlannerInfo *root, Expr *clause, Relids left, Relids right, const Tree *outer,
                            const Tree *inner)
{
    if (bms_is_empty(left) || bms_is_empty(right))
        return NULL;
    if (bms_is_subset(left, outer->relids) && bms_is_subset(right, inner->relids))
        return clause_as_key(clause, 0);
    if (bms_is_subset(right, outer->relids) && bms_is_subset(left, inner->relids))
        return clause_as_key(clause, 1);
    return NULL;
}

static JoinKey *hash_key(const Tree *outer, const Tree *inner, const RestrictInfo *info)
{
    Expr *hashed = info->can_join && info->hashjoinoperator ? clause_hashed(info->clause) : NULL;
    return hashed && !clause_obstacle(outer->root, (Node *)hashed)
               ? key_between(outer->root, hashed, info->left_relids, info->right_relids, outer, inner)
               : NULL;
}

/* IS NOT DISTINCT FROM, as a key. */
static JoinKey *null_matching_key(const Tree *outer, const Tree *inner, Expr *clause)
{
    if (!is_notclause(clause) || !IsA(get_notclausearg(clause), DistinctExpr))
        return NULL;
    DistinctExpr *distinct = (DistinctExpr *)get_notclausearg(clause);
    return key_between(outer->root, (Expr *)distinct, pull_varnos(outer->root, linitial(distinct->args)),
                       pull_varnos(outer->root, lsecond(distinct->args)), outer, inner);
}

static void match_nulls(const Tree *outer, TreeJoin *join)
{
    ListCell *cell;
    foreach (cell, join->conditions) {
        JoinKey *key = null_matching_key(outer, join->inner, lfirst(cell));
        if (key == NULL)
            continue;
        join->keys = lappend(join->keys, key);
        join->nulls_match = true;
        join->conditions = foreach_delete_current(join->conditions, cell);
    }
}

static const char *condition_obstacle(PlannerInfo *root, const RestrictInfo *info)
{
    KnownClause *known = known_clause(root, info);
    const char *obstacle = known->is_condition ? NULL : clause_obstacle(root, (Node *)info->clause);
    known->is_condition = obstacle == NULL;
    return obstacle;
}

static const char *key_obstacle(PlannerInfo *root, const RestrictInfo *info)
{
    KnownClause *known = known_clause(root, info);
    const char *obstacle =
        known->is_key ? NULL : clause_obstacle(root, (Node *)((OpExpr *)info->clause)->args);
    known->is_key = obstacle == NULL;
    return obstacle;
}

static const char *sort_clauses(const RelOptInfo *rel, const Tree *outer, List *restrictlist, TreeJoin *join,
                                JoinClauses *sorted)
{
    PlannerInfo *root = outer->root;
    ListCell *cell;
    foreach (cell, clauses_in_order(root, restrictlist)) {
        RestrictInfo *info = lfirst(cell);
        bool has_subquery = contain_subplans((Node *)info->clause);
        bool filters = IS_OUTER_JOIN(join->type)
                           ? RINFO_IS_PUSHED_DOWN(info, rel->relids)
                           : join->type == JOIN_INNER && (has_subquery || info->pseudoconstant);
        JoinKey *key = NULL;
        if (!filters && !has_subquery && info->can_join && (info->hashjoinoperator || info->mergeopfamilies))
            key = key_between(root, info->clause, info->left_relids, info->right_relids, outer, join->inner);

        const char *obstacle = key ? key_obstacle(root, info) : condition_obstacle(root, info);
        if (obstacle)
            return obstacle;
        if (key) {
            join->keys = lappend(join->keys, key);
            sorted->keys = lappend(sorted->keys, info);
        } else if (filters) {
            sorted->filters = lappend(sorted->filters, info);
        } else {
            join->conditions = lappend(join->conditions, info->clause);
            if ((key = has_subquery ? NULL : hash_key(outer, join->inner, info)) != NULL) {
                join->keys = lappend(join->keys, key);
                sorted->keys = lappend(sorted->keys, info);
            } else {
                sorted->conditions = lappend(sorted->conditions, info);
            }
        }
    }
    if (join->keys == NIL)
        match_nulls(outer, join);
    return NULL;
}

/* PostgreSQL offers each pair in both orders, and tree_join tries both anyway. */
static bool is_first_offer(const RelOptInfo *outer, const RelOptInfo *inner, JoinType type)
{
    if (bms_overlap(outer->lateral_relids, inner->relids))
        return false;
    if ((type == JOIN_INNER || type == JOIN_FULL) && !bms_overlap(inner->lateral_relids, outer->relids))
        return bms_next_member(outer->relids, -1) < bms_next_member(inner->relids, -1);
    return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI;
}

/* One join must set all of a side's lateral references, or none. */
static Tree *join_tree(Tree *outer, const TreeJoin *join, Relids relids)
{
    Relids read = NULL;
    ListCell *cell;
    foreach (cell, join->inner->lateral)
        read = bms_join(read, pull_varnos(outer->root, lfirst_node(PlannerParamItem, cell)->item));
    read = bms_intersect(read, outer->root->all_baserels);
    if (!bms_overlap(read, outer->relids))
        return tree_join(outer, join, relids);
    return bms_is_subset(read, outer->relids) && join->type != JOIN_FULL
               ? tree_lateral_join(outer, join, relids)
               : NULL;
}

static bool is_searched_by(const RelOptInfo *rel, const RelOptInfo *other)
{
    ListCell *cell;
    foreach (cell, bms_is_empty(rel->lateral_relids) ? rel->pathlist : NIL) {
        const Path *path = lfirst(cell);
        if (path->param_info && bms_is_subset(PATH_REQ_OUTER(path), other->relids))
            return true;
    }
    return false;
}

/* PostgreSQL expects far too many rows of most such searches, so costs would not tell. */
static bool index_spares_pairs(const Tree *tree, const RelOptInfo *outer, const RelOptInfo *inner)
{
    while (tree->kind == TREE_FILTER)
        tree = tree->input;
    return setting_engine == ENGINE_AUTO && tree->kind == TREE_JOIN && !tree->join.is_lateral &&
           Min(tree->input->rows, tree->join.inner->rows) > FEW_PARTNERS &&
           join_tries_all_pairs(tree->root, &tree->join) &&
           (is_searched_by(inner, outer) || (tree->join.type == JOIN_INNER && is_searched_by(outer, inner)));
}

static void remember(const PlannerInfo *root, RelOptInfo *rel, Tree *tree)
{
    RelState *state = rel_state_ensure(rel);
    tree->surprise = Max(tree->surprise, tree->rows / Max(rel->rows, 1));
    if (state->tree == NULL || tree->cost < state->tree->cost)
        state->tree = tree;
    if (tree->kind == TREE_JOIN && !tree->join.is_lateral && bms_equal(rel->relids, query_relids(root)))
        state->joins = lappend(state->joins, tree);
}

void join_rel_consider(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer_rel, RelOptInfo *inner_rel,
                       JoinType type, const JoinPathExtraData *extra)
{
    if (rel->reloptkind != RELOPT_JOINREL || !is_first_offer(outer_rel, inner_rel, type) ||
        !(rel_tree(outer_rel) || rel_tree(inner_rel)))
        return;
    Tree *outer = input_tree(root, outer_rel);
    TreeJoin join = {.type = type, .inner = input_tree(root, inner_rel)};
    if (outer == NULL || join.inner == NULL)
        return;

    JoinClauses sorted = {0};
    const char *obstacle = target_obstacle(root, rel, outer->relids, join.inner->relids);
    if (obstacle || (obstacle = sort_clauses(rel, outer, extra->restrictlist, &join, &sorted))) {
        scan_path_note_obstacle(root, rel->relids, obstacle);
        return;
    }
    selectivity_of_join(outer, &join, sorted.keys, sorted.conditions, extra->sjinfo);
    Selectivity filtered = clauselist_selectivity(root, sorted.filters, 0, type, extra->sjinfo);
    Tree *tree = join_tree(outer, &join, rel->relids);
    if (tree && !index_spares_pairs(tree, outer_rel, inner_rel))
        remember(root, rel, clauses_filter(tree, sorted.filters, Max(filtered, 0.05)));
}

void join_rel_complete(PlannerInfo *root, RelOptInfo *rel)
{
    generate_partitionwise_join_paths(root, rel);
    if (!bms_equal(rel->relids, query_relids(root)))
        generate_useful_gather_paths(root, rel, false);
    set_cheapest(rel);
}
