/* Reads a query's GROUP BY, aggregates and DISTINCT into the nodes of trees. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/aggregate/percentile_array.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/grouping.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/estimate.h"

#define MAX_AGGREGATES 2000
#define MAX_GROUPING_SETS 64
#define EAGER_GAIN 0.85 /* grouping ahead of a join must promise to cost at most this share */

typedef struct InputSearch {
    PlannerInfo *root;
    List *keys;
    List *found;
} InputSearch;

static bool collect_inputs(Node *node, void *context)
{
    InputSearch *search = context;
    if (node == NULL || IsA(node, Const))
        return false;
    if (IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, Var) || IsA(node, PlaceHolderVar) ||
        (!IsA(node, List) && list_member(search->keys, without_grouping_marks(search->root, node)))) {
        search->found = lappend(search->found, node);
        return false;
    }
    return expression_tree_walker(node, collect_inputs, context);
}

List *grouping_inputs(PlannerInfo *root, const TreeGroup *group, List *exprs)
{
    InputSearch search = {root, group->keys};
    collect_inputs((Node *)exprs, &search);
    return exprs_distinct(search.found);
}

List *query_aggrefs(PlannerInfo *root)
{
    List *aggrefs = NIL;
    ListCell *cell;
    foreach (cell, grouping_inputs(root, &(TreeGroup){0},
                                   list_make2(root->processed_tlist, root->parse->havingQual)))
        if (IsA(lfirst(cell), Aggref))
            aggrefs = lappend(aggrefs, lfirst(cell));
    return aggrefs;
}

static const char *add_keys(PlannerInfo *root, List *clauses, TreeGroup *group)
{
    ListCell *cell;
    foreach (cell, clauses) {
        SortGroupClause *clause = lfirst(cell);
        Node *key = without_grouping_marks(root, get_sortgroupclause_expr(clause, root->processed_tlist));
        if (group->sets && (!contain_var_clause(key) || list_member(group->keys, key)))
            return "a constant or repeated key in grouping sets";
        const char *obstacle = clause_obstacle(root, key);
        if (obstacle || (obstacle = loose_key_obstacle(key, clause->eqop)))
            return obstacle;
        group->keys = lappend(group->keys, key);
        group->key_refs = lappend_int(group->key_refs, (int)clause->tleSortGroupRef);
    }
    return NULL;
}

const char *grouping_add_aggregate(PlannerInfo *root, Aggref *aggref, TreeGroup *group)
{
    List *elements = percentile_array_elements(aggref);
    group->aggregates = list_concat(group->aggregates, elements ? elements : list_make1(aggref));
    if (list_length(group->aggregates) > MAX_AGGREGATES)
        return "too many aggregates";
    if (!aggregate_is_ordered(aggref) &&
        value_may_raise(root, (Node *)list_copy_tail(aggref->args, list_length(aggregate_operands(aggref)))))
        return "an ORDER BY that changes nothing, but may raise an error";
    const char *obstacle = subqueries_obstacle(root, (Node *)aggref);
    return obstacle ? obstacle : aggregate_obstacle(root, llast(group->aggregates));
}

/*
 * If so, grouping by the column too changes nothing. PostgreSQL takes any other column that is no key from
 * some row of the group, as when it has turned NOT (a < b) into a >= b where a < b is the key.
 */
static bool depends_on_primary_key(const PlannerInfo *root, const Node *node, List *keys)
{
    const Var *column = (const Var *)node;
    const RangeTblEntry *rte = IsA(node, Var) ? root->simple_rte_array[column->varno] : NULL;
    if (rte == NULL || rte->rtekind != RTE_RELATION ||
        (rte->inh && rte->relkind != RELKIND_PARTITIONED_TABLE))
        return false;
    List *constraints = NIL;
    return check_functional_grouping(rte->relid, column->varno, 0, keys, &constraints);
}

/* Ordered and DISTINCT aggregates have passes of their own, so an error of a later one could come first. */
static bool aggregates_race_to_raise(const PlannerInfo *root, List *aggregates)
{
    int raising = 0;
    ListCell *cell;
    foreach (cell, aggregates_combine(aggregates) ? NIL : aggregates)
        raising += expr_runs_raising_code(root, lfirst(cell));
    return raising > 1;
}

static bool all_are_foreign(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates)
        if (!aggregate_is_foreign(lfirst(cell)))
            return false;
    return aggregates != NIL;
}

const char *grouping_of_query(PlannerInfo *root, TreeGroup *group)
{
    Query *query = root->parse;
    *group = (TreeGroup){.sets = query->groupingSets};
    if (query->groupClause == NIL && !query->hasAggs)
        return "grouping without keys or aggregates";
    if (list_length(group->sets) > MAX_GROUPING_SETS)
        return "too many grouping sets";
    const char *obstacle = add_keys(root, query->groupClause, group);

    ListCell *cell;
    foreach (cell, grouping_inputs(root, group, list_make2(root->processed_tlist, query->havingQual))) {
        Node *input = without_grouping_marks(root, lfirst(cell));
        if (obstacle || IsA(input, GroupingFunc) || list_member(group->keys, input))
            continue;
        if (IsA(input, Aggref)) {
            obstacle = grouping_add_aggregate(root, (Aggref *)input, group);
            continue;
        }
        if (!depends_on_primary_key(root, input, group->keys))
            return "an expression that PostgreSQL has simplified across a key of GROUP BY";
        group->keys = lappend(group->keys, input);
        group->key_refs = lappend_int(group->key_refs, 0);
    }
    if (obstacle == NULL && group->keys == NIL && all_are_foreign(group->aggregates))
        return "aggregates that PostgreSQL runs, with no groups to form";
    if (obstacle == NULL && aggregates_race_to_raise(root, group->aggregates))
        return "subqueries or user's functions in several aggregates, of which one is ordered or DISTINCT";
    return obstacle;
}

const char *grouping_of_distinct(PlannerInfo *root, TreeGroup *group)
{
    const Query *query = root->parse;
    *group = (TreeGroup){0};
    if (query->hasTargetSRFs)
        return "DISTINCT over set-returning functions";
    return add_keys(root, query->distinctClause, group);
}

bool aggregates_combine(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates) {
        const Aggref *aggref = lfirst(cell);
        if (aggref->aggdistinct || aggregate_is_ordered(aggref))
            return false;
    }
    return true;
}

/* Would every aggregate skip a row of NULLs, such as a left join adds? */
static bool aggregates_skip_null_rows(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates) {
        const Aggref *aggref = lfirst(cell);
        if (!contain_var_clause((Node *)aggref->args) || contain_nonstrict_functions((Node *)aggref->args))
            return false;
    }
    return true;
}

/* A date's fields have one form. */
bool equal_means_identical(Node *expr)
{
    ValueType type = value_type_of(exprType(expr));
    int32 typmod = exprTypmod(expr);
    if (type != TYPE_FLOAT4 && type != TYPE_FLOAT8 &&
        (getBaseTypeAndTypmod(exprType(expr), &typmod) != NUMERICOID || typmod >= 0))
        return true;
    if (!IsA(expr, FuncExpr) || list_length(((FuncExpr *)expr)->args) != 2)
        return false;
    const char *name = get_func_name(((FuncExpr *)expr)->funcid);
    return (strcmp(name, "extract") == 0 || strcmp(name, "date_part") == 0) &&
           IsA(linitial(((FuncExpr *)expr)->args), Const);
}

/* Adds the columns of `side` that an expression needs. False if one cannot be a key. */
static bool add_eager_keys(Node *expr, const Tree *side, List **keys)
{
    ListCell *cell;
    foreach (cell, pull_var_clause(expr, 0)) {
        Var *column = lfirst(cell);
        if (!bms_is_member(column->varno, side->relids))
            continue;
        if (group_key_obstacle((Node *)column,
                               lookup_type_cache(column->vartype, TYPECACHE_EQ_OPR)->eq_opr) ||
            !(IsA(expr, Var) || equal_means_identical((Node *)column)))
            return false;
        *keys = list_append_unique(*keys, column);
    }
    return true;
}

/* The columns of `side` that the join and the grouping need; NIL if they cannot all be keys. */
static List *eager_keys(const Tree *join, const TreeGroup *group, const Tree *side)
{
    List *uses = list_concat_copy(group->keys, join->join.conditions), *keys = NIL;
    ListCell *cell;
    foreach (cell, join->join.keys)
        uses = lappend(lappend(uses, ((JoinKey *)lfirst(cell))->outer), ((JoinKey *)lfirst(cell))->inner);
    foreach (cell, uses)
        if (!add_eager_keys(lfirst(cell), side, &keys))
            return NIL;
    return keys;
}

/* Groups one side by the columns that are needed later, joins, and combines the aggregates. */
static Tree *eager_tree(Tree *join, const TreeGroup *group, Relids aggregated, bool inner)
{
    Tree *side = inner ? join->join.inner : join->input;
    TreeGroup early = {.aggregates = group->aggregates};
    bool nullable = join->join.type == JOIN_LEFT && inner;
    if ((join->join.type != JOIN_INNER && join->join.type != JOIN_LEFT) ||
        !bms_is_subset(aggregated, side->relids) ||
        (nullable && !aggregates_skip_null_rows(group->aggregates)) ||
        (early.keys = eager_keys(join, group, side)) == NIL ||
        estimate_is_guess(side->root, (Node *)early.keys))
        return NULL;

    TreeGroup late = *group;
    late.finer = tree_group(side, &early, side->relids);
    TreeJoin rejoined = join->join;
    if (inner)
        rejoined.inner = late.finer;
    return tree_group(tree_join(inner ? join->input : late.finer, &rejoined, join->relids), &late, NULL);
}

/* While a subquery is planned, the queries around it list the columns that it refers to. */
static bool may_be_bound(const PlannerInfo *root)
{
    return root->parent_root && (root->parent_root->plan_params || may_be_bound(root->parent_root));
}

Tree *grouping_tree(Tree *input, List *joins, const TreeGroup *group)
{
    PlannerInfo *root = input->root;
    Tree *best = tree_group(input, group, NULL);
    if (joins == NIL || group->sets || root->placeholder_list || !aggregates_combine(group->aggregates) ||
        aggregates_are_bounds(group->aggregates) || may_be_bound(root))
        return best;

    Cost limit = best->cost * EAGER_GAIN;
    Relids aggregated = pull_varnos(root, (Node *)group->aggregates);
    ListCell *cell;
    foreach (cell, joins) {
        Tree *join = lfirst(cell);
        for (int inner = 0; inner < 2 && join->input->cost + join->join.inner->cost < limit; inner++) {
            Tree *eager = eager_tree(join, group, aggregated, inner);
            if (eager && eager->cost < limit) {
                best = eager;
                limit = eager->cost;
            }
        }
    }
    return best;
}
