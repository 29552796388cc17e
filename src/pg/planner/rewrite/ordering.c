/* Reads ORDER BY and LIMIT, windows and DISTINCT ON for the order that the engine should give its result. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/rewrite/ordering.h"
#include "pg/planner/native/paths.h"

#define UNKNOWN_COUNT 100

static Ordering *ordering_by(PlannerInfo *root, List *clauses)
{
    Ordering *ordering = palloc0(sizeof(Ordering));
    ListCell *cell;
    foreach (cell, clauses) {
        SortGroupClause *clause = lfirst(cell);
        Node *expr = get_sortgroupclause_expr(clause, root->processed_tlist);
        if (sort_key_obstacle(expr, clause->sortop) || clause_obstacle(root, expr))
            break;
        ordering->clauses = lappend(ordering->clauses, clause);
        ordering->exprs = lappend(ordering->exprs, expr);
    }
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

/* A set-returning function may drop rows, and a volatile one may count them. */
static Ordering *limited(PlannerInfo *root, Ordering *ordering, Node *count, int partition_keys)
{
    if (ordering == NULL || count == NULL || list_length(ordering->clauses) < partition_keys ||
        root->parse->hasTargetSRFs || contain_volatile_functions(count) ||
        varies_within_statement(count, NULL) ||
        (partition_keys > 0 && contain_volatile_functions((Node *)root->processed_tlist)))
        return ordering;
    ordering->count = eval_const_expressions(root, count);
    ordering->partition_keys = partition_keys;
    const Const *estimate = (Const *)estimate_expression_value(root, ordering->count);
    ordering->estimated_count = IsA(estimate, Const) && !estimate->constisnull
                                    ? clamp_row_est((double)DatumGetInt64(estimate->constvalue))
                                    : UNKNOWN_COUNT;
    return ordering;
}

/* LIMIT and OFFSET may be NULL, and their sum must not overflow. */
static Node *bounded_count(Node *count, int64 if_null)
{
    CoalesceExpr *given = makeNode(CoalesceExpr);
    given->coalescetype = INT8OID;
    given->args = list_make2(count, make_int8(if_null));
    return CALL(F_INT8SMALLER, (Node *)given, make_int8(PG_INT64_MAX / 2));
}

Ordering *ordering_for_result(PlannerInfo *root)
{
    const Query *query = root->parse;
    Node *count = query->limitCount ? bounded_count(query->limitCount, PG_INT64_MAX) : NULL;
    if (count && query->limitOffset)
        count = CALL(F_INT8PL, count, bounded_count(query->limitOffset, 0));
    Ordering *ordering = limited(root, ordering_by(root, query->sortClause), count, 0);
    if (ordering && query->limitOption == LIMIT_OPTION_WITH_TIES)
        ordering->with_ties = true;
    return ordering;
}

/*
 * Where an outer query keeps only row_number() <= n or the like, PostgreSQL stops each partition there. That
 * n, if the window's functions need no later rows; otherwise NULL.
 */
static Node *rows_of_each_partition(PlannerInfo *root, const WindowClause *window)
{
    Node *count = NULL;
    ListCell *cell;
    int flags = PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS;
    foreach (cell, pull_var_clause((Node *)root->processed_tlist, flags)) {
        const WindowFunc *function = lfirst(cell);
        if (!IsA(function, WindowFunc))
            continue;
        if (function->winfnoid != F_ROW_NUMBER && function->winfnoid != F_RANK_)
            return NULL;
        count = count ? count : window_run_bound(window, function);
    }
    Oid type = exprType(count);
    if (type != INT2OID && type != INT4OID && type != INT8OID)
        return NULL;
    return coerce_to_specific_type(NULL, count, INT8OID, "a window's run condition");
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
        ordering->with_ties = true;
        return limited(root, ordering, rows_of_each_partition(root, window),
                       list_length(window->partitionClause));
    }
    return NULL;
}

Ordering *ordering_after_grouping(PlannerInfo *root)
{
    const Query *query = root->parse;
    if (query->hasWindowFuncs)
        return ordering_for_windows(root);
    if (query->distinctClause == NIL)
        return ordering_for_result(root);
    if (!query->hasDistinctOn)
        return NULL;
    int distinct_keys = list_length(query->distinctClause);
    List *clauses =
        list_length(query->sortClause) > distinct_keys ? query->sortClause : query->distinctClause;
    return limited(root, ordering_by(root, clauses), make_int8(1), distinct_keys);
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

double ordering_rows(const Ordering *ordering, const Tree *tree)
{
    if (ordering->count == NULL)
        return tree->rows;
    List *keys = list_truncate(list_copy(ordering->exprs), ordering->partition_keys);
    return Min(tree->rows, ordering->estimated_count * (keys ? estimate_groups(tree, keys) : 1));
}

/* A Limit tells the Sort below it to keep only that many rows. */
Path *ordering_path(PlannerInfo *root, const Ordering *ordering, Path *path)
{
    bool bounded = ordering->count && ordering->partition_keys == 0 && !ordering->with_ties &&
                   !root->parse->hasWindowFuncs;
    path = path_yielding_also(root, path, ordering->exprs);
    if (!pathkeys_contained_in(ordering->pathkeys, path->pathkeys))
        path = (Path *)create_sort_path(root, path->parent, path, ordering->pathkeys,
                                        bounded ? ordering->estimated_count : -1);
    if (!bounded)
        return path;
    return (Path *)create_limit_path(root, path->parent, path, NULL, ordering->count, LIMIT_OPTION_COUNT, 0,
                                     (int64)Min(ordering->estimated_count, (double)PG_INT32_MAX));
}
