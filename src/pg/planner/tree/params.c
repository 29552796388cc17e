#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/base/references.h"
#include "pg/planner/tree/params.h"
#include "pg/planner/tree/rel_state.h"

typedef struct ParamSearch {
    const PlannerInfo *root;
    Bitmapset *found;
} ParamSearch;

static void add_query(ParamSearch *search, PlannerInfo *root)
{
    search->found = bms_add_members(search->found, query_params(root));
}

static bool collect_params(Node *node, void *context)
{
    ParamSearch *search = context;
    if (node == NULL)
        return false;
    if (IsA(node, RestrictInfo))
        return collect_params((Node *)((RestrictInfo *)node)->clause, context);
    const SubPlan *subplan = IsA(node, SubPlan) ? (SubPlan *)node : NULL;
    if (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC) {
        search->found = bms_add_member(search->found, ((Param *)node)->paramid);
        subplan = init_plan_setting(search->root, (Param *)node);
    }
    if (subplan)
        add_query(search, subplan_root(search->root, subplan));
    return expression_tree_walker(node, collect_params, context);
}

Bitmapset *expr_params(const PlannerInfo *root, Node *expr)
{
    ParamSearch search = {root};
    collect_params(expr, &search);
    return search.found;
}

static void add_rel(ParamSearch *search, const RelOptInfo *rel)
{
    const RangeTblEntry *rte = search->root->simple_rte_array[rel->relid];
    collect_params((Node *)list_make5(rel->baserestrictinfo, rte->functions, rte->values_lists,
                                      rte->tablefunc, rte->tablesample),
                   search);
    if (rel->subroot)
        add_query(search, rel->subroot);
    if (rte->rtekind == RTE_CTE && !rte->self_reference)
        add_query(search, cte_of(search->root, rte).root);
}

static Bitmapset *search_query(PlannerInfo *root)
{
    const Query *query = root->parse;
    ParamSearch search = {root};
    collect_params((Node *)list_make5(query->targetList, query->jointree, query->havingQual,
                                      query->limitCount, query->limitOffset),
                   &search);
    collect_params((Node *)list_make2(query->windowClause, root->append_rel_list), &search);
    /* A relation without a target only introduces a feed. */
    for (int i = 1; i < root->simple_rel_array_size; i++)
        if (root->simple_rel_array[i] && root->simple_rel_array[i]->reltarget)
            add_rel(&search, root->simple_rel_array[i]);
    return search.found;
}

Bitmapset *query_params(PlannerInfo *root)
{
    check_stack_depth();
    QueryMemo *memo = query_memo(root);
    if (!memo->has_params) {
        MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);
        memo->params = search_query(root);
        memo->has_params = true;
        MemoryContextSwitchTo(caller);
    }
    return memo->params;
}

Bitmapset *query_outer_params(PlannerInfo *root)
{
    return bms_is_empty(root->outer_params) ? NULL : bms_intersect(query_params(root), root->outer_params);
}

/* The conditions of a join or of partitions are kept in many places, so those take the whole query's. */
static void add_feed(ParamSearch *search, const Tree *feed)
{
    const RelOptInfo *rel = feed->path->parent;
    collect_params((Node *)feed->path->pathtarget->exprs, search);
    if (IS_SIMPLE_REL(rel) && !feed->root->simple_rte_array[rel->relid]->inh)
        add_rel(search, rel);
    else
        search->found = bms_add_members(search->found, search_query(feed->root));
}

/* A placeholder counts where it is computed, which may be far below where it is read. */
Bitmapset *tree_params(const Tree *tree)
{
    check_stack_depth();
    Bitmapset *params = expr_params(tree->input ? tree->input->root : tree->root, (Node *)tree_exprs(tree));
    ParamSearch search = {tree->root, params};
    if (tree->kind == TREE_FEED)
        add_feed(&search, tree);
    ListCell *cell;
    foreach (cell, tree->root->placeholder_list)
        if (bms_is_subset(lfirst_node(PlaceHolderInfo, cell)->ph_eval_at, tree->relids))
            collect_params((Node *)lfirst_node(PlaceHolderInfo, cell)->ph_var, &search);
    foreach (cell, tree_inputs(tree))
        search.found = bms_join(search.found, tree_params(lfirst(cell)));
    return search.found;
}
