/* Reads ORDER BY and LIMIT, windows and DISTINCT ON for the order that the engine should give its result. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/cursor.h"
#include "pg/planner/base/expr_map.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/ordering.h"
#include "pg/planner/tree/estimate.h"

#define UNKNOWN_COUNT 100

Ordering ordering_of(PlannerInfo *root, List *clauses, int grouped_keys)
{
    Ordering ordering = {.grouped_keys = grouped_keys};
    ListCell *cell;
    foreach (cell, clauses) {
        SortGroupClause *clause = lfirst(cell);
        Node *expr = get_sortgroupclause_expr(clause, query_target(root));
        bool only_groups =
            foreach_current_index(cell) < grouped_keys && group_key_obstacle(expr, clause->eqop) == NULL;
        if ((!only_groups && sort_key_obstacle(expr, clause->sortop)) || clause_obstacle(root, expr))
            break;
        ordering.clauses = lappend(ordering.clauses, clause);
        ordering.exprs = lappend(ordering.exprs, expr);
    }
    return ordering;
}

static Ordering *ordering_by(PlannerInfo *root, List *clauses)
{
    Ordering *ordering = palloc(sizeof(Ordering));
    *ordering = ordering_of(root, clauses, 0);
    ordering->pathkeys = make_pathkeys_for_sortclauses(root, ordering->clauses, root->processed_tlist);
    ordering->with_ties = list_length(ordering->clauses) < list_length(clauses);
    return ordering->pathkeys ? ordering : NULL;
}

/* The child plan may not mention such a Param, and then a change of it would not run the query again. */
static bool varies_within_statement(Node *node, void *unused)
{
    if (node && IsA(node, Param))
        return ((Param *)node)->paramkind != PARAM_EXTERN;
    return node && (subplan_of(node) || expression_tree_walker(node, varies_within_statement, NULL));
}

/* Under DISTINCT ON or a window, every plan of PostgreSQL's computes the sort keys for all rows. */
static bool skips_an_error(const PlannerInfo *root, const Ordering *ordering)
{
    ListCell *cell;
    foreach (cell, root->processed_tlist) {
        const TargetEntry *entry = lfirst(cell);
        if ((entry->ressortgroupref || root->parse->hasDistinctOn) && !IsA(entry->expr, Aggref) &&
            !list_member(ordering->exprs, entry->expr) && value_may_raise(root, (Node *)entry->expr))
            return true;
    }
    return false;
}

static double estimated_count(const Node *count)
{
    const Const *constant = (const Const *)count;
    return IsA(count, Const) && !constant->constisnull
               ? clamp_row_est((double)DatumGetInt64(constant->constvalue))
               : UNKNOWN_COUNT;
}

void ordering_limit(PlannerInfo *root, Ordering *ordering, Node *count, int partition_keys)
{
    ordering->count = eval_const_expressions(root, count);
    ordering->partition_keys = partition_keys;
    ordering->estimated_count = estimated_count(ordering->count);
}

/* A set-returning function may drop rows, and a volatile one may count them. */
static Ordering *limited(PlannerInfo *root, Ordering *ordering, Node *count, int partition_keys)
{
    if (ordering == NULL || count == NULL || list_length(ordering->clauses) < partition_keys ||
        root->parse->hasTargetSRFs || contain_volatile_functions(count) ||
        varies_within_statement(count, NULL) ||
        (partition_keys > 0 &&
         (contain_volatile_functions((Node *)root->processed_tlist) || skips_an_error(root, ordering))))
        return ordering;
    ordering_limit(root, ordering, count, partition_keys);
    /* This runs stable functions, which may raise. PostgreSQL has done the same for a LIMIT. */
    ordering->estimated_count = estimated_count(estimate_expression_value(root, ordering->count));
    return ordering;
}

/* LIMIT and OFFSET may be NULL, and their sum must not overflow. */
Node *query_last_row(const Query *query)
{
    Node *most = make_int8(PG_INT64_MAX / 2);
    Node *count = query->limitCount ? make_least(query->limitCount, most) : NULL;
    if (count == NULL || query->limitOffset == NULL)
        return count;
    CoalesceExpr *skipped = makeNode(CoalesceExpr);
    skipped->coalescetype = INT8OID;
    skipped->args = list_make2(query->limitOffset, make_int8(0));
    return make_operator(count, "+", make_least((Node *)skipped, most));
}

static bool reads_beyond_tables(Node *node, void *root)
{
    if (node && IsA(node, Var))
        return ((PlannerInfo *)root)->simple_rte_array[((Var *)node)->varno]->rtekind != RTE_RELATION;
    return node && (IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, Param) || subplan_of(node) ||
                    expression_tree_walker(node, reads_beyond_tables, root));
}

/* An index holds an immutable expression of one table. */
static bool is_beyond_indexes(Node *key, PlannerInfo *root)
{
    List *columns =
        pull_var_clause(key, PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_RECURSE_PLACEHOLDERS);
    ListCell *cell;
    foreach (cell, columns)
        if (lfirst_node(Var, cell)->varno != linitial_node(Var, columns)->varno)
            return true;
    return reads_beyond_tables(key, root) || (columns && contain_mutable_functions(key));
}

static bool can_show_error(PlannerInfo *root, Node *expr)
{
    return !IsA(expr, Aggref) && text_may_raise(root, expr);
}

/* PostgreSQL finishes such an order, and must see every row to raise the errors of its later keys. */
static bool leaves_raising_key(PlannerInfo *root, const Ordering *ordering)
{
    if (ordering == NULL || !is_beyond_indexes(linitial(ordering->exprs), root))
        return false;
    ListCell *cell;
    for_each_from (cell, root->parse->sortClause, list_length(ordering->clauses)) {
        Node *key = get_sortgroupclause_expr(lfirst(cell), root->processed_tlist);
        if (can_show_error(root, key))
            return true;
    }
    return false;
}

/* To finish an order, PostgreSQL computes the later keys of one row more than it returns. */
static Node *rows_wanted(const PlannerInfo *root, const Ordering *ordering)
{
    Node *count = query_last_row(root->parse);
    return count && ordering && ordering->with_ties ? make_operator(count, "+", make_int8(1)) : count;
}

Ordering *ordering_for_result(PlannerInfo *root)
{
    const Query *query = root->parse;
    if (query->sortClause == NIL)
        return query->limitCount ? limited(root, palloc0(sizeof(Ordering)), query_last_row(query), 0) : NULL;
    Ordering *ordering = ordering_by(root, query->sortClause);
    if (query->limitCount && leaves_raising_key(root, ordering))
        return NULL;
    limited(root, ordering, rows_wanted(root, ordering), 0);
    /* An incremental sort would finish the order, and it cannot move backwards as a whole sort can. */
    if (ordering && ordering->with_ties && cursor_scrolls_if_plan_can())
        return NULL;
    if (ordering && query->limitOption == LIMIT_OPTION_WITH_TIES)
        ordering->with_ties = true;
    return ordering;
}

Node *window_rows_read(const WindowClause *window, List *functions)
{
    Node *count = NULL;
    ListCell *cell;
    foreach (cell, functions) {
        WindowFunc *function = lfirst(cell);
        if (function->winfnoid != F_ROW_NUMBER && function->winfnoid != F_RANK_)
            return NULL;
        List *conditions = window_run_conditions(window, function);
        if (conditions && count == NULL)
            count = (IsA(get_leftop(linitial(conditions)), WindowFunc) ? get_rightop
                                                                       : get_leftop)(linitial(conditions));
    }
    return count && expr_kind(count) == KIND_INTEGER ? make_cast(count, INT8OID) : NULL;
}

List *query_window_functions(const PlannerInfo *root)
{
    List *functions = NIL;
    ListCell *cell;
    foreach (cell,
             pull_var_clause((Node *)root->processed_tlist,
                             PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS))
        if (IsA(lfirst(cell), WindowFunc))
            functions = lappend(functions, lfirst(cell));
    return exprs_distinct(functions);
}

static Ordering *ordering_for_windows(PlannerInfo *root)
{
    ListCell *cell;
    foreach (cell, root->window_pathkeys ? root->parse->windowClause : NIL) {
        const WindowClause *window = lfirst(cell);
        Ordering *ordering =
            ordering_by(root, list_concat_copy(window->partitionClause, window->orderClause));
        if (ordering == NULL || !pathkeys_contained_in(ordering->pathkeys, root->window_pathkeys))
            continue;
        if (list_length(root->parse->windowClause) > 1)
            return ordering;
        ordering->with_ties = ordering->feeds_windows = true;
        return limited(root, ordering, window_rows_read(window, query_window_functions(root)),
                       list_length(window->partitionClause));
    }
    return NULL;
}

List *distinct_on_order(const Query *query)
{
    return list_length(query->sortClause) > list_length(query->distinctClause) ? query->sortClause
                                                                               : query->distinctClause;
}

Ordering *ordering_after_windows(PlannerInfo *root)
{
    const Query *query = root->parse;
    if (query->distinctClause == NIL)
        return ordering_for_result(root);
    if (!query->hasDistinctOn)
        return NULL;
    return limited(root, ordering_by(root, distinct_on_order(query)), make_int8(1),
                   list_length(query->distinctClause));
}

Ordering *ordering_after_grouping(PlannerInfo *root)
{
    return root->parse->hasWindowFuncs ? ordering_for_windows(root) : ordering_after_windows(root);
}

Ordering *ordering_for_grouping(PlannerInfo *root)
{
    Ordering *ordering = root->parse->groupingSets || !root->group_pathkeys
                             ? NULL
                             : ordering_by(root, query_group_clause(root));
    if (ordering)
        ordering->optional = true;
    return ordering;
}

static bool has_key_beyond_indexes(PlannerInfo *root, const Ordering *ordering)
{
    return is_beyond_indexes(linitial(ordering->exprs), root) ||
           contain_mutable_functions((Node *)ordering->exprs);
}

/*
 * PostgreSQL computes the select list before it sorts. That shows in the errors of rows past a LIMIT, unless
 * an index gives it the order, which one on a key that raises cannot; and in which error comes first.
 */
static bool computes_select_list_first(PlannerInfo *root, const Ordering *ordering)
{
    if (ordering->partition_keys > 0 || ordering->feeds_windows || ordering->optional)
        return false;
    if (ordering->count)
        return has_key_beyond_indexes(root, ordering) || value_may_raise(root, (Node *)ordering->exprs);
    return !root->parse->hasWindowFuncs && !root->parse->limitCount && !root->parse->hasTargetSRFs &&
           value_may_raise(root, (Node *)ordering->exprs);
}

/* Lookups cost too much for that, where indexes could hold the keys. */
static List *computed_for_every_row(PlannerInfo *root, const Ordering *ordering)
{
    bool spares_lookups = ordering->count && !has_key_beyond_indexes(root, ordering);
    List *exprs = NIL;
    ListCell *cell;
    foreach (cell, computes_select_list_first(root, ordering) ? get_tlist_exprs(root->processed_tlist, true)
                                                              : NIL) {
        Node *expr = lfirst(cell);
        if (list_member(ordering->exprs, expr) ||
            (can_show_error(root, expr) && !contain_subplans(expr) && clause_obstacle(root, expr) == NULL &&
             !(spares_lookups && expr_has_lookup(root, expr))))
            exprs = lappend(exprs, expr);
    }
    return list_concat(exprs, ordering->exprs);
}

/* A Limit tells the Sort below it to keep only that many rows. */
Path *ordering_path(PlannerInfo *root, const Ordering *ordering, Path *path)
{
    bool bounded = ordering->count && ordering->partition_keys == 0 && !ordering->with_ties;
    path = path_yielding_also(root, path, computed_for_every_row(root, ordering));
    if (!pathkeys_contained_in(ordering->pathkeys, path->pathkeys))
        path = (Path *)create_sort_path(root, path->parent, path, ordering->pathkeys,
                                        bounded ? ordering->estimated_count : -1);
    if (!bounded)
        return path;
    return (Path *)create_limit_path(root, path->parent, path, NULL, ordering->count, LIMIT_OPTION_COUNT, 0,
                                     (int64)Min(ordering->estimated_count, (double)PG_INT32_MAX));
}
