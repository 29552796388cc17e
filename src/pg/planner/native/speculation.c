#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/speculation.h"

/* An error would tell something of the arguments, so a leakproof function has none. Nor have a few common
 * others. */
static bool function_may_raise(Oid function, void *unused)
{
    static const Oid total[] = {F_JSONB_OBJECT_FIELD,  F_JSONB_OBJECT_FIELD_TEXT,
                                F_JSONB_ARRAY_ELEMENT, F_JSONB_ARRAY_ELEMENT_TEXT,
                                F_JSONB_EXTRACT_PATH,  F_JSONB_EXTRACT_PATH_TEXT,
                                F_JSONB_EXISTS,        F_JSONB_EXISTS_ANY,
                                F_JSONB_EXISTS_ALL,    F_JSONB_CONTAINS,
                                F_JSONB_TYPEOF,        F_LENGTH_TEXT,
                                F_OCTET_LENGTH_TEXT,   F_NUMERIC_EQ,
                                F_NUMERIC_NE,          F_NUMERIC_LT,
                                F_NUMERIC_LE,          F_NUMERIC_GT,
                                F_NUMERIC_GE};
    for (Size i = 0; i < lengthof(total); i++)
        if (function == total[i])
            return false;
    return !get_func_leakproof(function);
}

static bool aggregate_may_raise(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    if (rule && rule->family == FAMILY_ARRAY)
        return false;
    if (rule == NULL || rule_is_ordered(rule))
        return true;
    return rule->family != FAMILY_MIN && rule->family != FAMILY_MAX && aggref->aggtype != INT8OID &&
           aggref->aggtype != NUMERICOID;
}

static bool may_raise(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    switch (nodeTag(node)) {
    case T_RestrictInfo:
        return may_raise((Node *)((RestrictInfo *)node)->clause, unused);
    case T_Aggref:
        if (aggregate_may_raise((Aggref *)node))
            return true;
        break;
    case T_FuncExpr:
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
    case T_ScalarArrayOpExpr:
        if (check_functions_in_node(node, function_may_raise, NULL))
            return true;
        break;
    case T_SortGroupClause: {
        Oid order = ((SortGroupClause *)node)->sortop;
        return !OidIsValid(order) || function_may_raise(get_opcode(order), NULL);
    }
    case T_SubscriptingRef:
        if (((SubscriptingRef *)node)->refassgnexpr ||
            !type_is_array(((SubscriptingRef *)node)->refcontainertype))
            return true;
        break;
    case T_List:
    case T_TargetEntry:
    case T_FromExpr:
    case T_JoinExpr:
    case T_RangeTblRef:
    case T_Var:
    case T_Const:
    case T_Param:
    case T_PlaceHolderVar:
    case T_BoolExpr:
    case T_NullTest:
    case T_BooleanTest:
    case T_RelabelType:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_CoalesceExpr:
        break;
    default:
        return true;
    }
    return expression_tree_walker(node, may_raise, unused);
}

bool expr_may_raise(Node *expr)
{
    return may_raise(expr, NULL);
}

static bool query_may_raise(PlannerInfo *root);

/* -1 if it is not a constant. */
static int64 row_count(Node *count, int64 if_absent)
{
    Datum value;
    return count == NULL ? if_absent : constant_datum(count, &value) ? DatumGetInt64(value) : -1;
}

bool query_yields_one_row_at_most(const Query *query)
{
    const RangeTblEntry *only = list_length(query->rtable) == 1 ? linitial(query->rtable) : NULL;
    return (only && only->rtekind == RTE_RESULT && !query->groupingSets) ||
           (query->hasAggs && !query->groupClause && !query->groupingSets) ||
           (row_count(query->limitCount, 0) == 1 && query->limitOption != LIMIT_OPTION_WITH_TIES);
}

static bool init_plan_may_raise(const PlannerInfo *root, const SubPlan *init)
{
    PlannerInfo *subroot = subplan_root(root, init);
    bool wants_one_row = init->subLinkType == EXPR_SUBLINK || init->subLinkType == ROWCOMPARE_SUBLINK;
    return query_may_raise(subroot) || (wants_one_row && !query_yields_one_row_at_most(subroot->parse));
}

static bool runs_raising_init_plan(Node *node, void *root)
{
    if (node && IsA(node, RestrictInfo))
        node = (Node *)((RestrictInfo *)node)->clause;
    const SubPlan *init = node && IsA(node, Param) ? init_plan_setting(root, (Param *)node) : NULL;
    return init ? init_plan_may_raise(root, init)
                : expression_tree_walker(node, runs_raising_init_plan, root);
}

static bool rel_may_raise(PlannerInfo *root, const RelOptInfo *rel)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (value_may_raise(root,
                        (Node *)list_make3(rel->baserestrictinfo, rel->joininfo, rel->reltarget->exprs)))
        return true;
    switch (rte->rtekind) {
    case RTE_RELATION:
        return rte->tablesample || rel->fdwroutine;
    case RTE_SUBQUERY:
        return rel->subroot && query_may_raise(rel->subroot);
    case RTE_CTE:
        return rte->self_reference || query_may_raise(cte_of(root, rte).root);
    case RTE_VALUES:
        return may_raise((Node *)rte->values_lists, NULL);
    default:
        return rte->rtekind != RTE_RESULT;
    }
}

/* With their partitions and members; NULL stands for all. One without a target only introduces a feed. */
static bool rels_may_raise(PlannerInfo *root, Relids relids)
{
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        const RelOptInfo *rel = root->simple_rel_array[i];
        if (rel && rel->reltarget &&
            (!relids || bms_is_member(i, relids) || bms_overlap(rel->top_parent_relids, relids)) &&
            rel_may_raise(root, rel))
            return true;
    }
    return false;
}

/* A CTE runs only when it is read. */
static bool init_plans_may_raise(const PlannerInfo *root)
{
    ListCell *cell;
    foreach (cell, root->init_plans)
        if (lfirst_node(SubPlan, cell)->subLinkType != CTE_SUBLINK && init_plan_may_raise(root, lfirst(cell)))
            return true;
    return false;
}

bool param_is_safe_to_speculate(const PlannerInfo *root, const Param *param)
{
    const SubPlan *init = init_plan_setting(root, param);
    return init && list_member_ptr(root->init_plans, init) && !init_plan_may_raise(root, init);
}

static List *query_exprs(const Query *query)
{
    return list_make3(query->targetList, query->jointree, query->havingQual);
}

static bool query_may_raise(PlannerInfo *root)
{
    const Query *query = root->parse;
    check_stack_depth();
    return query->commandType != CMD_SELECT || row_count(query->limitCount, 0) < 0 ||
           row_count(query->limitOffset, 0) < 0 || may_raise((Node *)query_exprs(query), NULL) ||
           rels_may_raise(root, NULL) || init_plans_may_raise(root);
}

static bool feed_may_raise(const Tree *feed)
{
    const RelOptInfo *rel = feed->path->parent;
    if (IS_UPPER_REL(rel))
        return query_may_raise(feed->root);
    /* A scan may be of a copy of its relation, with fewer clauses. */
    return IS_SIMPLE_REL(rel) && !feed->root->simple_rte_array[rel->relid]->inh
               ? rel_may_raise(feed->root, rel)
               : may_raise((Node *)rel->reltarget->exprs, NULL) || rels_may_raise(feed->root, rel->relids);
}

/* The engine takes such a function only as part of a parameter. */
static bool calls_escaping_function(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    return (!IsA(node, Aggref) && check_functions_in_node(node, function_escapes, NULL)) ||
           expression_tree_walker(node, calls_escaping_function, unused);
}

static bool tree_may_raise(const Tree *tree, List **checked_roots)
{
    ListCell *cell;
    if (!list_member_ptr(*checked_roots, tree->root)) {
        const Query *query = tree->root->parse;
        *checked_roots = lappend(*checked_roots, tree->root);
        if (init_plans_may_raise(tree->root) ||
            calls_escaping_function((Node *)list_make4(query_exprs(query), query->limitCount,
                                                       query->limitOffset, query->windowClause),
                                    NULL))
            return true;
    }
    foreach (cell, tree_inputs(tree))
        if (tree_may_raise(lfirst(cell), checked_roots))
            return true;
    return tree->kind == TREE_FEED && feed_may_raise(tree);
}

bool tree_is_safe_to_speculate(const Tree *tree)
{
    return !tree_may_raise(tree, &(List *){NIL});
}

List *clauses_that_may_skip(const PlannerInfo *root, List *clauses)
{
    ListCell *cell;
    foreach (cell, clauses)
        if (runs_raising_init_plan(lfirst(cell), (void *)root))
            return list_truncate(list_copy(clauses), foreach_current_index(cell) + 1);
    return clauses;
}

bool value_may_raise(const PlannerInfo *root, Node *expr)
{
    return expr_may_raise(expr) || runs_raising_init_plan(expr, (void *)root);
}

static bool is_plain_text_function(Oid function, List *arguments)
{
    static const Oid plain[] = {F_TEXTCAT,    F_LOWER_TEXT, F_UPPER_TEXT,  F_INITCAP,  F_BTRIM_TEXT,
                                F_LTRIM_TEXT, F_RTRIM_TEXT, F_TEXT_BPCHAR, F_LEFT,     F_RIGHT,
                                F_REPLACE,    F_MD5_TEXT,   F_CONCAT,      F_CONCAT_WS};
    for (Size i = 0; i < lengthof(plain); i++)
        if (function == plain[i])
            return true;
    Datum length;
    return (function == F_SUBSTR_TEXT_INT4_INT4 || function == F_SUBSTRING_TEXT_INT4_INT4) &&
           constant_datum(lthird(arguments), &length) && DatumGetInt32(length) >= 0;
}

bool text_may_raise(const PlannerInfo *root, Node *expr)
{
    List *arguments;
    expr = strip_relabel(expr);
    if (IsA(expr, FuncExpr) && is_plain_text_function(((FuncExpr *)expr)->funcid, ((FuncExpr *)expr)->args))
        arguments = ((FuncExpr *)expr)->args;
    else if (IsA(expr, OpExpr) &&
             is_plain_text_function(get_opcode(((OpExpr *)expr)->opno), ((OpExpr *)expr)->args))
        arguments = ((OpExpr *)expr)->args;
    else if (IsA(expr, CoerceViaIO) && exprType(expr) == TEXTOID)
        arguments = list_make1(((CoerceViaIO *)expr)->arg);
    else if (IsA(expr, CoalesceExpr))
        arguments = ((CoalesceExpr *)expr)->args;
    else
        return value_may_raise(root, expr);
    ListCell *cell;
    foreach (cell, arguments)
        if (text_may_raise(root, lfirst(cell)))
            return true;
    return false;
}

bool expr_runs_raising_code(const PlannerInfo *root, Node *expr)
{
    return calls_escaping_function(expr, NULL) || runs_raising_init_plan(expr, (void *)root);
}

bool tree_runs_raising_code(const Tree *tree)
{
    Node *exprs = (Node *)tree_exprs(tree);
    ListCell *cell;
    foreach (cell, tree_inputs(tree))
        if (tree_runs_raising_code(lfirst(cell)))
            return true;
    return tree->kind == TREE_FEED ? feed_may_raise(tree)
                                   : expr_runs_raising_code((tree->input ? tree->input : tree)->root, exprs);
}

/* Without aggregates or an order, PostgreSQL computes a query's rows only as they are asked for. */
static bool may_stop_early(const PlannerInfo *root)
{
    for (; root; root = root->parent_root) {
        const Query *query = root->parse;
        if (query->hasAggs || query->groupClause || query->groupingSets || query->sortClause)
            return false;
        if (query->limitCount || root->tuple_fraction > 0)
            return true;
    }
    return false;
}

bool tree_may_raise_for_unread_rows(const PlannerInfo *root, const Tree *tree)
{
    return may_stop_early(root) && tree_runs_raising_code(tree);
}
