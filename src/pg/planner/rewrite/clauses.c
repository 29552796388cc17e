/* Decides which clauses the engine takes, and in what order. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/changed_rows.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/estimate.h"

/* A function of a column with no more values is worked out once for each, and so costs a row next to nothing.
 */
#define FEW_VALUES 4096

static bool find_foreign_column(Node *node, void *unused)
{
    if (node == NULL || IsA(node, PlaceHolderVar))
        return false;
    if (IsA(node, Var))
        return ((Var *)node)->varattno <= 0 || is_partitions_identity(node) ||
               !type_is_carried(((Var *)node)->vartype);
    return expression_tree_walker(node, find_foreign_column, unused);
}

static bool find_bare_result(Node *node, void *function)
{
    if (node == NULL || IsA(node, PlaceHolderVar))
        return false;
    if (IsA(node, WindowFunc)) {
        *(Oid *)function = ((WindowFunc *)node)->winfnoid;
        return aggregate_is_array(*(Oid *)function);
    }
    if (IsA(node, Aggref)) {
        *(Oid *)function = ((Aggref *)node)->aggfnoid;
        return aggregate_needs_backend((Aggref *)node);
    }
    return expression_tree_walker(node, find_bare_result, function);
}

const char *subqueries_obstacle(PlannerInfo *root, Node *expr)
{
    ListCell *cell;
    foreach (cell, subplans_in(expr))
        if (subquery_analyze(root, lfirst(cell), 0) == NULL)
            return UNJOINABLE_SUBQUERY;
    return NULL;
}

const char *operands_obstacle(PlannerInfo *root, Node *expr)
{
    Oid function = InvalidOid;
    if (find_foreign_column(expr, NULL))
        return "a system column or whole row";
    if (find_bare_result(expr, &function))
        return psprintf("%s can only be a result", get_func_name(function));
    return subqueries_obstacle(root, expr);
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
    obstacle = operands_obstacle(root, expr);
    return obstacle || IsA(expr, Var) ? obstacle : expr_obstacle(root, expr);
}

static bool runs_unsafe_subquery(Node *node, void *root)
{
    if (node && IsA(node, Param))
        return init_plan_setting(root, (Param *)node) && !param_is_safe_to_speculate(root, (Param *)node);
    return node && (subplan_of(node) || expression_tree_walker(node, runs_unsafe_subquery, root));
}

const char *early_value_obstacle(PlannerInfo *root, Node *expr)
{
    return runs_unsafe_subquery(expr, root) ? "a subquery in a limit or an offset"
                                            : clause_obstacle(root, expr);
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
        } else if (outer || identifies_row(root, expr)) {
            continue;
        }
        const char *obstacle = clause_obstacle(root, expr);
        if (obstacle)
            return obstacle;
    }
    return NULL;
}

typedef struct RankedClause {
    RestrictInfo *info;
    Index security_level;
    int run; /* clauses keep the order of their runs */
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

static bool has_bytes_column(List *operands)
{
    ListCell *cell;
    foreach (cell, operands) {
        Node *operand = strip_relabel(lfirst(cell));
        if (IsA(operand, Var) && value_type_of(exprType(operand)) == TYPE_BYTES)
            return true;
    }
    return false;
}

static bool reads_bytes(Node *node, void *unused)
{
    if (node == NULL)
        return false;
    if (IsA(node, FuncExpr) && has_bytes_column(((FuncExpr *)node)->args))
        return true;
    if (IsA(node, OpExpr) && has_bytes_column(((OpExpr *)node)->args) &&
        !operator_is_comparison(((OpExpr *)node)->opno))
        return true;
    return expression_tree_walker(node, reads_bytes, unused);
}

bool expr_reads_bytes(Node *expr)
{
    return reads_bytes(expr, NULL);
}

/* Is it costly for each row, and free to wait for other conditions and for joins? */
static bool is_worth_delaying(PlannerInfo *root, const RestrictInfo *info)
{
    Node *clause = (Node *)info->clause;
    if (bms_membership(info->clause_relids) != BMS_SINGLETON || !expr_reads_bytes(clause) ||
        value_may_raise(root, clause))
        return false;

    ListCell *cell;
    foreach (cell, pull_var_clause(clause, PVC_RECURSE_PLACEHOLDERS))
        if (estimate_values(root, lfirst(cell)) > FEW_VALUES)
            return true;
    return false;
}

static int compare_ranks(const void *a, const void *b)
{
    const RankedClause *x = a, *y = b;
    if (x->info->pseudoconstant != y->info->pseudoconstant) /* PostgreSQL tests it before it reads a row */
        return x->info->pseudoconstant ? -1 : 1;
    if (x->security_level != y->security_level)
        return x->security_level < y->security_level ? -1 : 1;
    if (x->run != y->run)
        return x->run - y->run;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return x->position - y->position;
}

static RankedClause rank_clause(PlannerInfo *root, RestrictInfo *info, int position)
{
    QualCost cost;
    cost_qual_eval_node(&cost, (Node *)info, root);
    bool may_lead = info->leakproof && cost.per_tuple < 10 * cpu_operator_cost;
    return (RankedClause){info, may_lead ? 0 : info->security_level, .rank = cost.per_tuple,
                          .position = position};
}

/* The first row to reach an InitPlan runs it, so no comparison passes a clause that may have one. */
static void let_comparisons_lead(PlannerInfo *root, RankedClause *ranked, int count)
{
    int run = 0;
    for (RankedClause *clause = ranked; clause < ranked + count; clause++) {
        Expr *expr = clause->info->clause;
        bool keeps_place = has_param_of_kind((Node *)expr, PARAM_EXEC) &&
                           (root->init_plans || expr_runs_raising_code(root, (Node *)expr));
        clause->run = run += keeps_place;
        run += keeps_place;
        if (is_plain_comparison(expr))
            clause->rank = clause_selectivity(root, (Node *)clause->info, 0, JOIN_INNER, NULL) - 2;
    }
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
    let_comparisons_lead(root, ranked, count);
    qsort(ranked, count, sizeof(RankedClause), compare_ranks);

    List *ordered = NIL;
    for (int i = 0; i < count; i++)
        ordered = lappend(ordered, ranked[i].info);
    return ordered;
}

/*
 * A clause that is left may guard those after it, so only one that can neither raise nor leak passes it. To
 * spare it rows for which it might raise, that must be a comparison that an index could have made. None
 * passes an InitPlan that may raise, since the first row to reach it runs it.
 */
List *clauses_split(PlannerInfo *root, List *ordered, List **left, const char **obstacle)
{
    List *pushed = NIL;
    bool side_effects = false, raises = false;
    ListCell *cell;
    *left = NIL;
    foreach (cell, ordered) {
        Node *clause = (Node *)lfirst_node(RestrictInfo, cell)->clause;
        const char *found = clause_obstacle(root, clause);
        bool may_pass = *left == NIL || (!side_effects && !contain_leaked_vars(clause) &&
                                         !expr_runs_raising_code(root, clause) &&
                                         (!raises || is_plain_comparison((Expr *)clause)));
        if (!found && may_pass) {
            pushed = lappend(pushed, lfirst(cell));
            continue;
        }
        if (*left == NIL)
            *obstacle = found;
        *left = lappend(*left, lfirst(cell));
        side_effects |= contain_volatile_functions(clause) ||
                        (has_param_of_kind(clause, PARAM_EXEC) && expr_runs_raising_code(root, clause));
        raises |= value_may_raise(root, clause);
    }
    return pushed;
}

/*
 * Clauses with subqueries get a node of their own, and so do costly ones that come last: an earlier one may
 * guard a later one. Under row security all keep their place.
 */
Tree *clauses_filter(Tree *input, List *ordered, Selectivity selectivity)
{
    PlannerInfo *root = input->root;
    List *plain = NIL, *floating = NIL, *costly = NIL, *costly_lookups = NIL;
    for (int i = list_length(ordered) - 1; i >= 0; i--) {
        RestrictInfo *info = list_nth(ordered, i);
        bool may_move = root->qual_security_level == 0;
        if (may_move && contain_subplans((Node *)info->clause))
            floating = lcons(info->clause, floating);
        else if (!may_move || value_may_raise(root, (Node *)plain) || !is_worth_delaying(root, info))
            plain = lcons(info->clause, plain);
        else if (expr_has_lookup(root, (Node *)info->clause))
            costly_lookups = lcons(info->clause, costly_lookups);
        else
            costly = lcons(info->clause, costly);
    }
    costly = list_concat(costly, costly_lookups);
    Selectivity of_floating = floating ? Max(selectivity, 0.5) : 1;
    if (costly)
        of_floating =
            Max(of_floating * clauselist_selectivity(root, costly, 0, JOIN_INNER, NULL), selectivity);
    return tree_filter(tree_filter(input, plain, selectivity / of_floating, false),
                       list_concat(costly, floating), of_floating, true);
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

static Node *hash_of(RegProcedure function, Node *value, Oid collation)
{
    return (Node *)makeFuncExpr(function, INT4OID, list_make1(value), InvalidOid, collation,
                                COERCE_EXPLICIT_CALL);
}

Expr *clause_hashed(Expr *clause)
{
    const OpExpr *op = (const OpExpr *)clause;
    RegProcedure left, right;
    if (!IsA(clause, OpExpr) || list_length(op->args) != 2 ||
        !op_hashjoinable(op->opno, exprType(linitial(op->args))) || !op_strict(op->opno) ||
        is_key_equality(op->opno, op->inputcollid) || !get_op_hash_functions(op->opno, &left, &right))
        return NULL;
    return (Expr *)make_operator(hash_of(left, linitial(op->args), op->inputcollid), "=",
                                 hash_of(right, lsecond(op->args), op->inputcollid));
}
