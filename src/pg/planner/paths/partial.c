/*
 * Grouping by keys that the engine cannot compute, such as to_char(day, 'Mon') or a user's function.
 *
 * The engine groups by the largest parts of the keys that it can compute, and the backend computes the keys
 * once for each such group. To PostgreSQL that is a partial aggregation, which may yield a group many times.
 * For aggregates that the engine lacks, it can still drop the duplicates that DISTINCT would.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "pg/planner/paths/aggregate_state.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/paths/partial.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/paths/query_path.h"

#define MOST_GROUPS_PER_ROW 0.25

typedef struct OperandSearch {
    PlannerInfo *root;
    List *found;
} OperandSearch;

static bool has_case_operand(Node *node, void *unused)
{
    if (node && IsA(node, CaseExpr))
        return has_case_operand((Node *)((CaseExpr *)node)->arg, NULL);
    return node && (IsA(node, CaseTestExpr) || expression_tree_walker(node, has_case_operand, NULL));
}

/* Returns true if some leaf is no use as a key. */
static bool collect_operands(Node *node, void *context)
{
    OperandSearch *search = context;
    if (node == NULL)
        return false;
    if (!IsA(node, List) && !IsA(node, CaseWhen) && contain_var_clause(node) &&
        !has_case_operand(node, NULL) && equal_means_identical(node) &&
        clause_obstacle(search->root, node) == NULL) {
        search->found = list_append_unique(search->found, node);
        return false;
    }
    return IsA(node, Var) || IsA(node, PlaceHolderVar) || subplan_of(node) ||
           expression_tree_walker(node, collect_operands, context);
}

/* The query's keys, then the columns and aggregates that `exprs` need besides. */
static PathTarget *partial_target(PlannerInfo *root, List *exprs)
{
    PathTarget *target = create_empty_pathtarget();
    ListCell *cell;
    foreach (cell, root->parse->groupClause)
        add_column_to_pathtarget(target,
                                 (Expr *)get_sortgroupclause_expr(lfirst(cell), root->processed_tlist),
                                 lfirst_node(SortGroupClause, cell)->tleSortGroupRef);
    foreach (cell, list_difference(grouping_inputs(root, &(TreeGroup){.keys = target->exprs}, exprs),
                                   target->exprs))
        add_column_to_pathtarget(target, lfirst(cell), 0);
    return target;
}

Tree *partial_tree(Tree *input, List *joins)
{
    PlannerInfo *root = input->root;
    const Query *query = root->parse;
    if (query->groupClause == NIL || query->groupingSets || query->hasTargetSRFs)
        return NULL;

    TreeGroup group = {.partial = true};
    OperandSearch search = {root};
    ListCell *cell;
    foreach (cell, partial_target(root, list_make2(root->processed_tlist, query->havingQual))->exprs) {
        Node *expr = lfirst(cell);
        if (IsA(expr, Aggref)
                ? !aggregate_has_state((Aggref *)expr) || grouping_add_aggregate(root, (Aggref *)expr, &group)
                : IsA(expr, GroupingFunc) || contain_volatile_functions(expr) ||
                      collect_operands(expr, &search))
            return NULL;
    }
    group.keys = search.found;
    Tree *tree = group.keys ? grouping_tree(input, joins, &group) : NULL;
    return tree && tree->rows <= Max(input->rows * MOST_GROUPS_PER_ROW, 1) ? tree : NULL;
}

static bool ignores_duplicates(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    return aggref->aggdistinct || (rule && (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX));
}

Tree *partial_without_duplicates(Tree *input, const RelOptInfo *rel)
{
    PlannerInfo *root = input->root;
    List *aggrefs = query_aggrefs(root);
    if (rel->reltarget->exprs == NIL || contain_volatile_functions((Node *)root->parse))
        return input;
    ListCell *cell;
    foreach (cell, aggrefs)
        if (!ignores_duplicates(lfirst(cell)))
            return input;
    foreach (cell, rel->reltarget->exprs)
        if (!equal_means_identical(lfirst(cell)))
            return input;
    Tree *tree = tree_group(input, &(TreeGroup){.keys = rel->reltarget->exprs}, input->relids);
    return tree->rows <= input->rows * MOST_GROUPS_PER_ROW ? tree : input;
}

static PathTarget *with_partial_aggregates(PlannerInfo *root, PathTarget *target)
{
    ListCell *cell;
    foreach (cell, target->exprs) {
        if (!IsA(lfirst(cell), Aggref))
            continue;
        lfirst(cell) = memcpy(palloc(sizeof(Aggref)), lfirst(cell), sizeof(Aggref));
        mark_partial_aggref(lfirst(cell), AGGSPLIT_INITIAL_SERIAL);
    }
    return set_pathtarget_cost_width(root, target);
}

static Path *hash_aggregate(PlannerInfo *root, RelOptInfo *rel, Path *input, PathTarget *target,
                            AggSplit split, List *having, double groups)
{
    AggClauseCosts costs = {0};
    get_agg_clause_costs(root, split, &costs);
    return (Path *)create_agg_path(root, rel, input, target, AGG_HASHED, split, query_group_clause(root),
                                   having, &costs, groups);
}

void partial_offer(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel, Tree *tree,
                   const GroupPathExtraData *extra)
{
    Path *rows = path_cheapest(input);
    if (rows == NULL || query_group_clause(root) == NIL ||
        (root->parse->hasAggs && !(extra->flags & GROUPING_CAN_PARTIAL_AGG)) ||
        !(extra->flags & GROUPING_CAN_USE_HASH))
        return;
    PathTarget *target = partial_target(root, list_make2(rel->reltarget->exprs, extra->havingQual));
    Offer offer = {.tree = tree, .columns = list_copy(target->exprs)};
    target = with_partial_aggregates(root, target);
    offer.fallback = hash_aggregate(root, rel, rows, target, AGGSPLIT_INITIAL_SERIAL, NIL, tree->rows);

    Path *partial = query_path_create(root, rel, &offer, target, tree->rows);
    Path *path = hash_aggregate(root, rel, partial, rel->reltarget, AGGSPLIT_FINAL_DESERIAL,
                                (List *)extra->havingQual, tree->rows);
    query_path_add(root, rel, path, partial);
}
