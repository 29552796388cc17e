#include "postgres.h"

#include "pg/planner/base/references.h"

#include "nodes/nodeFuncs.h"

SubPlan *subplan_of(Node *node)
{
    if (IsA(node, AlternativeSubPlan))
        return llast(((AlternativeSubPlan *)node)->subplans);
    return IsA(node, SubPlan) ? (SubPlan *)node : NULL;
}

PlannerInfo *subplan_root(const PlannerInfo *root, const SubPlan *subplan)
{
    return list_nth(root->glob->subroots, subplan->plan_id - 1);
}

CteUse cte_of(const PlannerInfo *root, const RangeTblEntry *rte)
{
    const PlannerInfo *owner = root;
    for (Index level = 0; level < rte->ctelevelsup; level++)
        owner = owner->parent_root;

    ListCell *cell, *plan_id;
    forboth (cell, owner->parse->cteList, plan_id, owner->cte_plan_ids) {
        const CommonTableExpr *cte = lfirst(cell);
        if (strcmp(cte->ctename, rte->ctename) == 0)
            return (CteUse){list_nth(root->glob->subroots, lfirst_int(plan_id) - 1), owner,
                            cte->cterefcount > 1};
    }
    elog(ERROR, "CTE \"%s\" has no plan", rte->ctename);
}

static bool collect_subplans(Node *node, void *subplans)
{
    if (node == NULL || IsA(node, PlaceHolderVar))
        return false;
    SubPlan *subplan = subplan_of(node);
    if (subplan)
        *(List **)subplans = lappend(*(List **)subplans, subplan);
    return expression_tree_walker(subplan ? (Node *)subplan : node, collect_subplans, subplans);
}

List *subplans_in(Node *expr)
{
    List *subplans = NIL;
    collect_subplans(expr, &subplans);
    return subplans;
}

static bool find_row_value(Node *node, void *unused)
{
    return node &&
           (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
            IsA(node, WindowFunc) || expression_tree_walker(node, find_row_value, NULL));
}

bool reads_rows(Node *expr)
{
    return find_row_value(expr, NULL);
}

static bool collect_params(Node *node, void *params)
{
    if (node && IsA(node, Param))
        *(List **)params = lappend(*(List **)params, node);
    return expression_tree_walker(node, collect_params, params);
}

List *params_in(Node *expr)
{
    List *params = NIL;
    collect_params(expr, &params);
    return params;
}

static bool find_param(Node *node, void *params)
{
    if (node == NULL)
        return false;
    if (IsA(node, Param))
        return ((Param *)node)->paramkind == PARAM_EXEC && bms_is_member(((Param *)node)->paramid, params);
    return expression_tree_walker(node, find_param, params);
}

bool uses_params(Node *expr, const Bitmapset *exec_params)
{
    return find_param(expr, (void *)exec_params);
}

static bool find_param_of_kind(Node *node, void *kind)
{
    if (node && IsA(node, Param))
        return ((Param *)node)->paramkind == *(ParamKind *)kind;
    return expression_tree_walker(node, find_param_of_kind, kind);
}

bool has_param_of_kind(Node *expr, ParamKind kind)
{
    return find_param_of_kind(expr, &kind);
}

SubPlan *init_plan_setting(const PlannerInfo *root, const Param *param)
{
    ListCell *cell;
    for (; root && param->paramkind == PARAM_EXEC; root = root->parent_root)
        foreach (cell, root->init_plans)
            if (list_member_int(lfirst_node(SubPlan, cell)->setParam, param->paramid))
                return lfirst(cell);
    return NULL;
}

static const PlaceHolderInfo *placeholder_info(const PlannerInfo *root, const PlaceHolderVar *placeholder)
{
    ListCell *cell;
    foreach (cell, root->placeholder_list)
        if (lfirst_node(PlaceHolderInfo, cell)->phid == placeholder->phid)
            return lfirst(cell);
    return NULL;
}

Relids placeholder_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder)
{
    const PlaceHolderInfo *info = placeholder_info(root, placeholder);
    return info ? info->ph_eval_at : placeholder->phrels;
}

Relids placeholder_lateral_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder)
{
    const PlaceHolderInfo *info = placeholder_info(root, placeholder);
    return info && !IsA(placeholder->phexpr, Const) ? info->ph_lateral : NULL;
}

List *clauses_of(List *restrictinfos)
{
    List *clauses = NIL;
    ListCell *cell;
    foreach (cell, restrictinfos)
        clauses = lappend(clauses, lfirst_node(RestrictInfo, cell)->clause);
    return clauses;
}

List *query_target(const PlannerInfo *root)
{
    return root->parse->setOperations ? root->parse->targetList : root->processed_tlist;
}
