/* What differs between the planners of PostgreSQL 15 to 18. */
#ifndef STRATA_PLANNER_COMPAT_H
#define STRATA_PLANNER_COMPAT_H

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

/* The value at which a rising window function stops its window, or NULL. */
static inline Node *window_run_bound(const WindowClause *window, const WindowFunc *function)
{
#if PG_VERSION_NUM >= 170000
    return function->runCondition ? (Node *)linitial_node(WindowFuncRunCondition, function->runCondition)->arg
                                  : NULL;
#else
    List *operands = window->runCondition ? linitial_node(OpExpr, window->runCondition)->args : NIL;
    return operands == NIL                       ? NULL
           : IsA(linitial(operands), WindowFunc) ? lsecond(operands)
                                                 : linitial(operands);
#endif
}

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

static inline bool collation_orders_bytes(Oid collation)
{
#if PG_VERSION_NUM >= 180000
    return OidIsValid(collation) && pg_newlocale_from_collation(collation)->collate_is_c;
#else
    return lc_collate_is_c(collation);
#endif
}

#endif
