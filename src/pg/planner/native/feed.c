/*
 * Feeds: relations that PostgreSQL computes and sends to the engine.
 *
 * The same relation is also part of the StrataQuery's fallback plan, perhaps inside a subquery. PostgreSQL
 * expects to finish each query level once, so a feed is planned as a subquery of its own, under a copy of its
 * PlannerInfo. The SubqueryScan that introduces it is trivial, and does not outlive planning.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/tlist.h"

#include "pg/planner/base/changed_rows.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/references.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/tree/rel_state.h"

/* Finishing a plan drops the alternative subplans that it does not use, and a second may choose others. */
static bool find_unrepeatable(Node *node, void *root)
{
    if (node == NULL)
        return false;
    if (IsA(node, RestrictInfo))
        return find_unrepeatable((Node *)((RestrictInfo *)node)->clause, root);
    if (IsA(node, AlternativeSubPlan))
        return true;
    if (IsA(node, SubPlan) && contain_volatile_functions((Node *)subplan_root(root, (SubPlan *)node)->parse))
        return true;
    return expression_tree_walker(node, find_unrepeatable, root);
}

bool exprs_run_twice(PlannerInfo *root, List *exprs)
{
    return !contain_volatile_functions((Node *)exprs) && !find_unrepeatable((Node *)exprs, root);
}

static bool may_use_minmax_index(const PlannerInfo *root)
{
    ListCell *rel, *path;
    foreach (rel, root->upper_rels[UPPERREL_GROUP_AGG])
        foreach (path, lfirst_node(RelOptInfo, rel)->pathlist)
            if (IsA(lfirst(path), MinMaxAggPath))
                return true;
    return false;
}

static bool subqueries_plan_twice(const PlannerInfo *root);

static bool query_plans_twice(const PlannerInfo *root)
{
    return !root->hasAlternativeSubPlans && !root->hasRecursion && root->rowMarks == NIL &&
           !may_use_minmax_index(root) && subqueries_plan_twice(root);
}

static bool subqueries_plan_twice(const PlannerInfo *root)
{
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        const RelOptInfo *rel = root->simple_rel_array[i];
        if (rel && rel->subroot && !query_plans_twice(rel->subroot))
            return false;
    }
    return true;
}

/* Two scans of a recursive query's work table would share one read position. */
static bool inside_recursion(const PlannerInfo *root)
{
    return root && (root->hasRecursion || inside_recursion(root->parent_root));
}

/* PostgreSQL computes only the rows of a CTE that are asked for, unless it changes a table. */
static bool acts_as_it_is_read(const PlannerInfo *cte)
{
    return cte->parse->commandType == CMD_SELECT && contain_volatile_functions((Node *)cte->parse);
}

static bool base_rel_runs_twice(PlannerInfo *root, const RelOptInfo *rel)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (!exprs_run_twice(root, rel->baserestrictinfo) || !exprs_run_twice(root, rel->joininfo))
        return false;
    if (rte->rtekind == RTE_RELATION)
        return rte->tablesample == NULL;
    if (rte->rtekind == RTE_CTE && !rte->self_reference && acts_as_it_is_read(cte_of(root, rte).root))
        return false;
    return !inside_recursion(root) && subqueries_plan_twice(root) &&
           !contain_volatile_functions((Node *)rte->subquery) &&
           exprs_run_twice(root, list_make3(rte->functions, rte->values_lists, rte->tablefunc));
}

static Tree *feed_of_path(PlannerInfo *root, Path *path, bool repeatable)
{
    if (path == NULL || !exprs_run_twice(root, path->pathtarget->exprs))
        return NULL;
    ListCell *cell;
    foreach (cell, path->pathtarget->exprs)
        if (!type_is_carried(exprType(lfirst(cell))) || is_partitions_identity(lfirst(cell)))
            return NULL;
    return tree_feed(root, path, repeatable);
}

Tree *feed_of_rel(PlannerInfo *root, RelOptInfo *rel)
{
    RelState *state = rel_state_ensure(rel);
    if (IS_DUMMY_REL(rel)) /* it may have had rows when it was last asked for */
        state->feed = NULL;
    if (state->feed || !bms_is_empty(rel->lateral_relids))
        return state->feed;

    bool only_tables = true;
    for (int relid = -1; (relid = bms_next_member(rel->relids, relid)) >= 0;) {
        const RelOptInfo *base = root->simple_rel_array[relid];
        if (base == NULL)
            continue;
        if (!base_rel_runs_twice(root, base))
            return NULL;
        only_tables &= base->rtekind == RTE_RELATION && base->fdwroutine == NULL;
    }
    state->feed = feed_of_path(root, path_cheapest(rel), only_tables);
    return state->feed;
}

Tree *feed_of_query(PlannerInfo *root)
{
    if (inside_recursion(root) || !query_plans_twice(root) || contain_volatile_functions((Node *)root->parse))
        return NULL;
    return feed_of_path(root, path_cheapest(fetch_upper_rel(root, UPPERREL_FINAL, NULL)), false);
}

static void *duplicate(const void *data, Size size)
{
    return data ? memcpy(palloc(size), data, size) : NULL;
}

/* Copies what creating and finishing a plan changes. */
static PlannerInfo *root_copy(const PlannerInfo *root)
{
    Size array_size = root->simple_rel_array_size * sizeof(void *);
    PlannerInfo *copy = duplicate(root, sizeof(PlannerInfo));
    copy->parse = duplicate(root->parse, sizeof(Query));
    copy->parse->rtable = list_copy(root->parse->rtable);
    copy->simple_rel_array = duplicate(root->simple_rel_array, array_size);
    copy->simple_rte_array = duplicate(root->simple_rte_array, array_size);
    copy->append_rel_array = duplicate(root->append_rel_array, array_size);
    copy->append_rel_list = copyObject(root->append_rel_list);
    copy->init_plans = list_copy(root->init_plans);
    copy->rowMarks = NIL; /* or the statement would have them twice; no feed is read in a recheck */
    root_copy_pruning(copy);
    return copy;
}

/* Not so the relations that introduce feeds: they have no target, and each is finished only once. */
static bool is_planned_subquery(const RelOptInfo *rel)
{
    return rel && rel->subroot && rel->reltarget;
}

static void copy_subqueries(PlannerInfo *root)
{
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        RelOptInfo *rel = root->simple_rel_array[i];
        if (!is_planned_subquery(rel))
            continue;
        rel = root->simple_rel_array[i] = duplicate(rel, sizeof(RelOptInfo));
        rel->subroot = root_copy(rel->subroot);
        copy_subqueries(rel->subroot);
    }
}

/* Planning grouping sets leaves a map in their query, which must not have one yet. Lists roots and maps. */
static List *take_grouping_maps(const PlannerInfo *root, List *taken)
{
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        if (!is_planned_subquery(root->simple_rel_array[i]))
            continue;
        PlannerInfo *subroot = root->simple_rel_array[i]->subroot;
        taken = take_grouping_maps(subroot, lappend(lappend(taken, subroot), subroot->grouping_map));
        subroot->grouping_map = NULL;
    }
    return taken;
}

static Index add_subquery_rel(PlannerInfo *root, PlannerInfo *subroot)
{
    RangeTblEntry *rte = makeNode(RangeTblEntry);
    rte->rtekind = RTE_SUBQUERY;
    rte->subquery = subroot->parse;
    rte->eref = makeAlias("feed", NIL);
    root->parse->rtable = lappend(root->parse->rtable, rte);

    RelOptInfo *rel = makeNode(RelOptInfo);
    rel->relid = list_length(root->parse->rtable);
    rel->rtekind = RTE_SUBQUERY;
    rel->subroot = subroot;
    if ((int)rel->relid >= root->simple_rel_array_size)
        expand_planner_arrays(root, (int)rel->relid + 1 - root->simple_rel_array_size);
    root->simple_rel_array[rel->relid] = rel;
    root->simple_rte_array[rel->relid] = rte;
    return rel->relid;
}

static Plan *scan_subquery(PlannerInfo *root, PlannerInfo *subroot, Plan *plan)
{
    SubqueryScan *scan = makeNode(SubqueryScan);
    scan->scan.scanrelid = add_subquery_rel(root, subroot);
    scan->subplan = plan;
    ListCell *cell;
    foreach (cell, plan->targetlist) {
        TargetEntry *entry = lfirst(cell);
        Var *column = makeVarFromTargetEntry((int)scan->scan.scanrelid, entry);
        scan->scan.plan.targetlist =
            lappend(scan->scan.plan.targetlist, makeTargetEntry((Expr *)column, entry->resno, NULL, false));
    }
    return &scan->scan.plan;
}

/* Not those that a StrataQuery in it has taken over from its subqueries, when its plan was created. */
static List *own_init_plans(const PlannerInfo *root)
{
    List *own = NIL;
    ListCell *cell;
    foreach (cell, root->init_plans)
        if (subplan_root(root, lfirst(cell))->parent_root == root)
            own = lappend(own, lfirst(cell));
    return own;
}

Plan *feed_create_plan(PlannerInfo *root, const Tree *feed)
{
    PlannerInfo *subroot = root_copy(feed->root);
    subroot->processed_tlist = make_tlist_from_pathtarget(feed->path->pathtarget);
    subroot->grouping_map = NULL;
    List *own = own_init_plans(feed->root);
    subroot->init_plans = list_copy(own);
    List *maps = take_grouping_maps(subroot, NIL);
    Plan *plan = create_plan(subroot, feed->path);
    copy_subqueries(subroot);
    for (int i = 0; i < list_length(maps); i += 2)
        ((PlannerInfo *)list_nth(maps, i))->grouping_map = list_nth(maps, i + 1);

    /* The InitPlans of the feed's query run above the StrataQuery, so here their results come
     * from outside. */
    plan->initPlan = list_difference_ptr(subroot->init_plans, own);
    subroot->outer_params = bms_copy(subroot->outer_params);
    ListCell *init, *param;
    foreach (init, own)
        foreach (param, lfirst_node(SubPlan, init)->setParam)
            subroot->outer_params = bms_add_member(subroot->outer_params, lfirst_int(param));
    return scan_subquery(root, subroot, plan);
}
