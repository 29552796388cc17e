/* Decides which clauses the engine takes, and in what order. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/rewrite/subquery.h"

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

static bool find_foreign_column(Node *node, void *unused)
{
    if (node == NULL || IsA(node, PlaceHolderVar))
        return false;
    if (IsA(node, Var))
        return ((Var *)node)->varattno <= 0 || !type_is_carried(((Var *)node)->vartype);
    return expression_tree_walker(node, find_foreign_column, unused);
}

const char *subqueries_obstacle(PlannerInfo *root, Node *expr)
{
    ListCell *cell;
    foreach (cell, subplans_in(expr))
        if (subquery_analyze(root, lfirst(cell), 0) == NULL)
            return UNJOINABLE_SUBQUERY;
    return NULL;
}

const char *clause_obstacle(PlannerInfo *root, Node *expr)
{
    const char *obstacle = NULL;
    ListCell *cell;
    if (expr == NULL)
        return NULL;
    if (IsA(expr, List)) {
        foreach (cell, (List *)expr)
            if ((obstacle = clause_obstacle(root, lfirst(cell))))
                break;
        return obstacle;
    }
    if (find_foreign_column(expr, NULL))
        return "a system column or whole row";
    if (IsA(expr, Var))
        return NULL;
    obstacle = subqueries_obstacle(root, expr);
    return obstacle ? obstacle : expr_obstacle(root, expr);
}

Relids placeholder_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder)
{
    ListCell *cell;
    foreach (cell, root->placeholder_list) {
        const PlaceHolderInfo *info = lfirst(cell);
        if (info->phid == placeholder->phid)
            return info->ph_eval_at;
    }
    return placeholder->phrels;
}

const char *target_obstacle(PlannerInfo *root, const RelOptInfo *rel, Relids outer, Relids inner)
{
    ListCell *cell;
    foreach (cell, rel->reltarget->exprs) {
        Node *expr = lfirst(cell);
        if (IsA(expr, PlaceHolderVar)) {
            Relids relids = placeholder_relids(root, (PlaceHolderVar *)expr);
            if (bms_is_subset(relids, outer) || bms_is_subset(relids, inner))
                continue;
            expr = (Node *)((PlaceHolderVar *)expr)->phexpr;
        } else if (outer) {
            continue;
        }
        const char *obstacle = clause_obstacle(root, expr);
        if (obstacle)
            return obstacle;
    }
    return NULL;
}

List *clauses_of(List *restrictinfos)
{
    List *clauses = NIL;
    ListCell *cell;
    foreach (cell, restrictinfos)
        clauses = lappend(clauses, lfirst_node(RestrictInfo, cell)->clause);
    return clauses;
}

typedef struct RankedClause {
    RestrictInfo *info;
    Index security_level;
    double rank;
    int position;
} RankedClause;

static bool is_column_and_constant(List *operands)
{
    const Node *left = strip_relabel(linitial(operands)), *right = strip_relabel(lsecond(operands));
    const Node *constant = IsA(left, Var) ? right : left;
    return (IsA(left, Var) || IsA(right, Var)) && (IsA(constant, Const) || IsA(constant, Param));
}

/* These cannot raise, and the engine runs them on approximations if they come first. */
static bool is_plain_comparison(const Expr *clause)
{
    if (is_opclause(clause)) {
        const OpExpr *op = (const OpExpr *)clause;
        return list_length(op->args) == 2 && is_column_and_constant(op->args) &&
               operator_is_comparison(op->opno);
    }
    if (IsA(clause, ScalarArrayOpExpr)) {
        const ScalarArrayOpExpr *op = (const ScalarArrayOpExpr *)clause;
        return is_column_and_constant(op->args) && operator_is_comparison(op->opno);
    }
    return false;
}

static int compare_ranks(const void *a, const void *b)
{
    const RankedClause *x = a, *y = b;
    if (x->security_level != y->security_level)
        return x->security_level < y->security_level ? -1 : 1;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return x->position - y->position;
}

static RankedClause rank_clause(PlannerInfo *root, RestrictInfo *info, int position)
{
    QualCost cost;
    cost_qual_eval_node(&cost, (Node *)info, root);
    bool may_lead = info->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    RankedClause ranked = {info, may_lead ? 0 : info->security_level, cost.per_tuple, position};
    if (is_plain_comparison(info->clause))
        ranked.rank = clause_selectivity(root, (Node *)info, 0, JOIN_INNER, NULL) - 2;
    return ranked;
}

List *clauses_in_order(PlannerInfo *root, List *restrictinfos)
{
    int count = list_length(restrictinfos);
    if (count < 2)
        return restrictinfos;
    RankedClause *ranked = palloc(count * sizeof(RankedClause));
    for (int i = 0; i < count; i++)
        ranked[i] = rank_clause(root, list_nth(restrictinfos, i), i);
    qsort(ranked, count, sizeof(RankedClause), compare_ranks);

    List *ordered = NIL;
    for (int i = 0; i < count; i++)
        ordered = lappend(ordered, ranked[i].info);
    return ordered;
}

/* A clause that is left may guard those after it, so only one that can neither raise nor leak passes it. */
List *clauses_split(PlannerInfo *root, List *ordered, List **left, const char **obstacle)
{
    List *pushed = NIL;
    bool side_effects = false;
    ListCell *cell;
    *left = NIL;
    foreach (cell, ordered) {
        Node *clause = (Node *)lfirst_node(RestrictInfo, cell)->clause;
        const char *found = clause_obstacle(root, clause);
        if (!found && (*left == NIL || (!side_effects && !contain_leaked_vars(clause)))) {
            pushed = lappend(pushed, lfirst(cell));
            continue;
        }
        if (*left == NIL)
            *obstacle = found;
        *left = lappend(*left, lfirst(cell));
        side_effects |= contain_volatile_functions(clause);
    }
    return pushed;
}

/* Clauses with subqueries get a node of their own. Under row security they keep their place. */
Tree *clauses_filter(Tree *input, List *ordered, Selectivity selectivity)
{
    PlannerInfo *root = input->root;
    List *plain = NIL, *floating = NIL;
    ListCell *cell;
    foreach (cell, ordered) {
        Expr *clause = lfirst_node(RestrictInfo, cell)->clause;
        if (root->qual_security_level == 0 && contain_subplans((Node *)clause))
            floating = lappend(floating, clause);
        else
            plain = lappend(plain, clause);
    }
    Selectivity of_floating = floating ? Max(selectivity, 0.5) : 1;
    return tree_filter(tree_filter(input, plain, selectivity / of_floating, false), floating, of_floating,
                       true);
}

/* The join search asks for every pair of relations. The answer never changes, so the last yes is kept. */
static bool is_key_equality(Oid equality, Oid collation)
{
    static Oid last_equality, last_collation;
    if (equality == last_equality && collation == last_collation)
        return true;
    if (join_key_obstacle(equality, collation))
        return false;
    last_equality = equality;
    last_collation = collation;
    return true;
}

JoinKey *clause_as_key(Expr *clause, int outer_side)
{
    const OpExpr *op = (const OpExpr *)clause;
    if (!(IsA(clause, OpExpr) || IsA(clause, DistinctExpr)) || list_length(op->args) != 2 ||
        !is_key_equality(op->opno, op->inputcollid))
        return NULL;
    JoinKey *key = palloc(sizeof(JoinKey));
    *key = (JoinKey){.outer = list_nth(op->args, outer_side),
                     .inner = list_nth(op->args, 1 - outer_side),
                     .equality = op->opno,
                     .collation = op->inputcollid,
                     .outer_side = outer_side};
    return key;
}
