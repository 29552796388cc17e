#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/references.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/rewrite/limits.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/query.h"
#include "pg/planner/rewrite/set_operations.h"
#include "pg/planner/rewrite/sources.h"
#include "pg/planner/rewrite/windows.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/params.h"
#include "pg/planner/tree/rel_state.h"

/* Aggregates have no statistics, and people ask for the groups that stand out. */
#define HAVING_SELECTIVITY 0.1

bool query_aggregates(const PlannerInfo *root)
{
    const Query *query = root->parse;
    return query->groupClause || query->groupingSets || query->hasAggs || root->hasHavingQual;
}

bool query_groups(const PlannerInfo *root)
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
        if (aggregate_follows_input_order(lfirst(cell)) || aggregate_obstacle(root, lfirst(cell)))
            return false;
    return query_groups(root) || query->sortClause;
}

static bool only_selects(const PlannerInfo *root)
{
    return root->parse->commandType == CMD_SELECT && !root->parse->hasTargetSRFs && root->rowMarks == NIL;
}

bool query_is_plain(const PlannerInfo *root)
{
    Query *query = root->parse;
    return only_selects(root) && !query->setOperations && !query->hasWindowFuncs && !limit_needed(query);
}

static bool note_obstacle(PlannerInfo *root, const char *obstacle)
{
    if (obstacle)
        scan_path_note_obstacle(root, root->all_baserels, obstacle);
    return obstacle != NULL;
}

/* The engine takes HAVING's clauses up to the first that it cannot compute, which may guard the rest. */
static Tree *add_aggregation(QuerySteps *steps, Tree *input, List *joins)
{
    PlannerInfo *root = input->root;
    TreeGroup group;
    if (note_obstacle(root, grouping_of_query(root, &group)))
        return NULL;
    steps->grouped = grouping_tree(input, joins, &group);
    List *having = (List *)root->parse->havingQual;
    int count = 0;
    while (count < list_length(having) &&
           !note_obstacle(root, clause_obstacle(root, list_nth(having, count))))
        count++;
    steps->local_having = list_copy_tail(having, count);
    Node *pushed = without_grouping_marks(root, (Node *)list_truncate(list_copy(having), count));
    /* PostgreSQL finishes every aggregate before it drops a group. */
    Tree *finished = pushed ? tree_evaluating(steps->grouped, group.aggregates) : steps->grouped;
    steps->filtered = tree_filter(finished, (List *)pushed, HAVING_SELECTIVITY, false);
    return steps->local_having ? NULL : steps->filtered;
}

static Tree *distinct_tree(Tree *input, List *joins)
{
    TreeGroup group;
    if (input->root->parse->hasDistinctOn)
        return limits_distinct_on_tree(input);
    return note_obstacle(input->root, grouping_of_distinct(input->root, &group))
               ? NULL
               : grouping_tree(input, joins, &group);
}

const QuerySteps *query_steps(Tree *from, List *joins)
{
    PlannerInfo *root = from->root;
    QuerySteps *steps = query_memo(root)->steps = palloc0(sizeof(QuerySteps));
    Tree *tree = query_aggregates(root) ? add_aggregation(steps, from, joins) : from;
    const char *obstacle = NULL;
    if (tree && root->parse->hasWindowFuncs)
        tree = steps->windowed = windows_tree(tree, &obstacle);
    note_obstacle(root, obstacle);
    if (tree && root->parse->distinctClause)
        tree = steps->distinct = distinct_tree(tree, tree == from ? joins : NIL);
    steps->last = tree;
    return steps;
}

Tree *query_from_tree(PlannerInfo *root)
{
    RelOptInfo *rel = query_from_rel(root);
    /* A query without FROM is planned by a short cut, which leaves its conditions where they are. */
    if (root->simple_rel_array && root->simple_rel_array_size == 2 &&
        root->simple_rte_array[1]->rtekind == RTE_RESULT) {
        List *clauses = (List *)root->parse->jointree->quals;
        return clause_obstacle(root, (Node *)clauses)
                   ? NULL
                   : tree_filter(tree_row(root, bms_make_singleton(1)), clauses, 1, false);
    }
    if (rel == NULL || rel_tree(rel) || !IS_SIMPLE_REL(rel))
        return rel_tree(rel);
    Tree *source = source_generated(root, rel);
    if (source == NULL)
        return source_fed_whole(root, rel, list_make2(root->processed_tlist, root->parse->havingQual));
    List *clauses = clauses_of(clauses_in_order(root, rel->baserestrictinfo));
    return clause_obstacle(root, (Node *)clauses)
               ? NULL
               : tree_filter(source, clauses, rel->rows / source->rows, false);
}

static Tree *unsorted_tree(PlannerInfo *root)
{
    if (root->parse->setOperations)
        return set_operations_tree(root);
    const QuerySteps *steps = query_memo(root)->steps;
    Tree *from = steps == NULL && !bms_is_empty(query_outer_params(root)) ? query_from_tree(root) : NULL;
    if (from)
        steps = query_steps(from, NIL);
    return steps ? steps->last : NULL;
}

/* PostgreSQL may find the first rows by an index, or just stop reading. */
static bool feed_is_cheaper(PlannerInfo *root, const Tree *limited)
{
    const Path *path = path_cheapest(fetch_upper_rel(root, UPPERREL_FINAL, NULL));
    return path && path->total_cost < cost_beside_paths(limited, 0) &&
           (setting_engine == ENGINE_AUTO || root->parse->sortClause == NIL) &&
           bms_is_empty(query_outer_params(root));
}

static Tree *whole_tree(PlannerInfo *root)
{
    Tree *tree = only_selects(root) ? unsorted_tree(root) : NULL;
    if (tree && !tree->reads_table && bms_is_empty(query_outer_params(root)))
        return NULL;
    if (tree == NULL || !limit_needed(root->parse))
        return tree;
    if (tree_may_raise_for_unread_rows(root, tree))
        return NULL;
    tree = limits_sorted_tree(tree);
    return tree && feed_is_cheaper(root, tree) ? NULL : tree;
}

Tree *query_tree(PlannerInfo *root)
{
    QueryMemo *memo = query_memo(root);
    if (!memo->has_tree) {
        MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);
        memo->tree = setting_engine == ENGINE_OFF ? NULL : whole_tree(root);
        memo->has_tree = true;
        MemoryContextSwitchTo(caller);
    }
    return memo->tree;
}

Tree *query_sorted_tree(PlannerInfo *root)
{
    Tree *tree = query_tree(root);
    return tree && root->parse->sortClause && !limit_needed(root->parse) ? limits_sorted_tree(tree) : tree;
}

List *query_raising_keys(const PlannerInfo *root)
{
    List *clauses = list_copy(root->parse->sortClause), *keys = NIL;
    ListCell *cell;
    foreach (cell, root->parse->windowClause) {
        const WindowClause *window = lfirst(cell);
        clauses = list_concat(list_concat(clauses, window->partitionClause), window->orderClause);
    }
    foreach (cell, root->parse->setOperations ? NIL : get_sortgrouplist_exprs(clauses, root->processed_tlist))
        if (!IsA(lfirst(cell), WindowFunc) && value_may_raise(root, lfirst(cell)))
            keys = list_append_unique(keys, lfirst(cell));
    return (List *)without_grouping_marks(root, (Node *)keys);
}

List *query_columns(const PlannerInfo *root)
{
    return (List *)without_grouping_marks(root, (Node *)get_tlist_exprs(query_target(root), false));
}
