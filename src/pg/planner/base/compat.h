/* What differs between the planners of PostgreSQL 15 to 18. */
#ifndef STRATA_PG_PLANNER_BASE_COMPAT_H
#define STRATA_PG_PLANNER_BASE_COMPAT_H

#include "access/tupdesc.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

/* The relids of the relation that joins all of the query's FROM. */
static inline Relids query_relids(const PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
    return root->all_query_rels;
#else
    return root->all_baserels;
#endif
}

/* GROUP BY as plans use it. From 16, that is without the keys that are constant. */
static inline List *query_group_clause(const PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
    return root->processed_groupClause;
#else
    return root->parse->groupClause;
#endif
}

/*
 * The conditions on a window function that PostgreSQL has taken over from an outer query, and tests as it
 * goes. Each is a comparison with a constant.
 */
static inline List *window_run_conditions(const WindowClause *window, WindowFunc *function)
{
    List *conditions = NIL;
    ListCell *cell;
#if PG_VERSION_NUM >= 170000
    foreach (cell, function->runCondition) {
        const WindowFuncRunCondition *test = lfirst(cell);
        Expr *left = test->wfunc_left ? (Expr *)function : test->arg;
        Expr *right = test->wfunc_left ? test->arg : (Expr *)function;
        conditions = lappend(conditions, make_opclause(test->opno, BOOLOID, false, left, right, InvalidOid,
                                                       test->inputcollid));
    }
#else
    foreach (cell, window->runCondition)
        if (list_member(lfirst_node(OpExpr, cell)->args, function))
            conditions = lappend(conditions, lfirst(cell));
#endif
    return conditions;
}

/* From 18, EXPLAIN prints a window function only below the node that defines its window. */
#define EXPLAIN_NEEDS_WINDOW_NODE (PG_VERSION_NUM >= 180000)

/* PostgreSQL does not promise the serial form of numeric aggregates' states, so each release is checked. */
#define NUMERIC_STATES_ARE_KNOWN (PG_VERSION_NUM < 190000)

/* Before 17, extensions are not shown a join that has a condition on no column. */
#define JOIN_HOOK_SKIPS_CONSTANT_CLAUSES (PG_VERSION_NUM < 170000)

/* The order of a float width_bucket's operations shows in their rounding. */
#define WIDTH_BUCKET_DIVIDES_FIRST (PG_VERSION_NUM >= 160000)

static inline bool operator_is_comparison(Oid operator)
{
#if PG_VERSION_NUM >= 180000
    return get_op_index_interpretation(operator) != NIL;
#else
    return get_op_btree_interpretation(operator) != NIL;
#endif
}

/* From 18, references to the keys of grouping sets are marked nullable, and so differ from the keys. */
static inline Node *without_grouping_marks(const PlannerInfo *root, Node *expr)
{
#if PG_VERSION_NUM >= 180000
    if (root->parse->hasGroupRTE && root->parse->groupingSets)
        return remove_nulling_relids(expr, bms_make_singleton(root->group_rtindex), NULL);
#endif
    return expr;
}

/* From 18, creating a plan adds to this list, so a copy of a PlannerInfo needs its own. */
static inline void root_copy_pruning(PlannerInfo *copy)
{
#if PG_VERSION_NUM >= 180000
    copy->partPruneInfos = list_copy(copy->partPruneInfos);
#endif
}

/* merge_action(), and OLD and NEW in RETURNING. */
static inline bool node_reads_changed_row(const Node *node)
{
#if PG_VERSION_NUM >= 180000
    return IsA(node, MergeSupportFunc) || IsA(node, ReturningExpr);
#elif PG_VERSION_NUM >= 170000
    return IsA(node, MergeSupportFunc);
#else
    return false;
#endif
}

/* Does it give the CaseTestExprs below it a value of its own? */
static inline bool node_sets_case_operand(const Node *node)
{
#if PG_VERSION_NUM >= 160000
    if (IsA(node, JsonConstructorExpr))
        return true;
#endif
    return IsA(node, CaseExpr) || IsA(node, ArrayCoerceExpr);
}

static inline bool check_is_enforced(const ConstrCheck *check)
{
#if PG_VERSION_NUM >= 180000
    return check->ccenforced;
#else
    return true;
#endif
}

/* A copy for a node that runs no other aggregate, on rows that are filtered and in no known order. */
static inline Aggref *aggregate_alone(const Aggref *aggref)
{
    Aggref *copy = memcpy(palloc(sizeof(Aggref)), aggref, sizeof(Aggref));
    copy->aggfilter = NULL;
    copy->aggno = copy->aggtransno = 0;
#if PG_VERSION_NUM >= 160000
    copy->aggpresorted = false;
#endif
    return copy;
}

static inline bool collation_orders_bytes(Oid collation)
{
#if PG_VERSION_NUM >= 180000
    return OidIsValid(collation) && pg_newlocale_from_collation(collation)->collate_is_c;
#else
    return lc_collate_is_c(collation);
#endif
}

#endif
