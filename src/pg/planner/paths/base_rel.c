/* Trees for the items of FROM: tables, partitions, UNION ALL, subqueries and CTEs. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "pg/planner/paths/base_rel.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/tree/selectivity.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/table/segment/handler.h"

#define MAX_UNION_MEMBERS 64

static List *live_children(const PlannerInfo *root, const RelOptInfo *rel)
{
    List *children = NIL;
    ListCell *cell;
    foreach (cell, root->append_rel_list) {
        const AppendRelInfo *info = lfirst(cell);
        RelOptInfo *child =
            info->parent_relid == rel->relid ? root->simple_rel_array[info->child_relid] : NULL;
        if (child && !IS_DUMMY_REL(child))
            children = lappend(children, child);
    }
    return children;
}

/* Adds the table, or its partitions that are left after pruning. False unless all are strata tables. */
static bool collect_parts(const PlannerInfo *root, const RelOptInfo *rel, List **parts, double *tuples)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (!rte->inh) {
        *parts = lappend_int(*parts, (int)rel->relid);
        *tuples += rel->tuples;
        return rte->tablesample == NULL && relid_is_strata(rte->relid);
    }
    ListCell *cell;
    foreach (cell, live_children(root, rel))
        if (!collect_parts(root, lfirst(cell), parts, tuples))
            return false;
    return true;
}

static Tree *table_scan(PlannerInfo *root, const RelOptInfo *rel)
{
    List *parts = NIL;
    double tuples = 0;
    if (!collect_parts(root, rel, &parts, &tuples) || parts == NIL)
        return NULL;
    return tree_scan(root, rel, parts, tuples);
}

/* Each child has its own form of the parent's clauses. */
static Tree *union_of_children(PlannerInfo *root, const RelOptInfo *rel)
{
    List *children = live_children(root, rel);
    bool reads_table = false;
    ListCell *cell;
    foreach (cell, children)
        reads_table |= rel_tree(lfirst(cell)) != NULL;
    if (!reads_table || list_length(children) > MAX_UNION_MEMBERS)
        return NULL;

    List *members = NIL;
    foreach (cell, children) {
        RelOptInfo *child = lfirst(cell);
        Tree *tree = rel_tree(child) ? rel_tree(child) : feed_of_rel(root, child);
        if (tree == NULL)
            return NULL;
        List *columns = root->append_rel_array[child->relid]->translated_vars;
        members = lappend(members, tree_project(root, rel, tree, columns, false));
    }
    return tree_union(root, rel, members);
}

static Tree *subquery_scan(PlannerInfo *root, const RelOptInfo *rel, PlannerInfo *subroot, bool shared)
{
    Tree *tree = query_tree(subroot);
    if (tree == NULL)
        return NULL;

    /* People rely on a sorted subquery's order reaching the result, array_agg or row_number(). */
    if (subroot->parse->sortClause && bms_membership(root->all_baserels) == BMS_SINGLETON &&
        !query_ignores_order(root))
        return NULL;

    List *columns = query_columns(subroot);
    const char *obstacle = clause_obstacle(subroot, (Node *)columns);
    if (obstacle == NULL)
        return tree_project(root, rel, tree, columns, shared);
    scan_path_note_obstacle(subroot, subroot->all_baserels, obstacle);
    return NULL;
}

/* While a subquery is planned, its parent lists the columns that it refers to. */
static bool may_run_repeatedly(const PlannerInfo *root, const PlannerInfo *within)
{
    return root != within &&
           (root->parent_root->plan_params || may_run_repeatedly(root->parent_root, within));
}

/* Another reference may be in another program, which computes the CTE again and must get the same rows. */
static Tree *cte_scan(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte)
{
    const PlannerInfo *owner = root;
    for (Index level = 0; level < rte->ctelevelsup; level++)
        owner = owner->parent_root;

    ListCell *cell;
    foreach (cell, owner->parse->cteList) {
        const CommonTableExpr *cte = lfirst(cell);
        if (strcmp(cte->ctename, rte->ctename) != 0)
            continue;
        int plan_id = list_nth_int(owner->cte_plan_ids, foreach_current_index(cell));
        bool shared = cte->cterefcount > 1;
        Tree *tree = subquery_scan(root, rel, list_nth(root->glob->subroots, plan_id - 1), shared);
        if (tree == NULL || !(tree->repeatable || (!shared && owner == root)))
            return NULL;
        return may_run_repeatedly(root, owner) ? tree : tree_prepaid(tree);
    }
    return NULL;
}

static Tree *unfiltered_tree(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte)
{
    if (rte->rtekind == RTE_RELATION)
        return table_scan(root, rel);
    if (rte->rtekind == RTE_SUBQUERY && !rte->inh)
        return subquery_scan(root, rel, rel->subroot, false);
    if (rte->rtekind == RTE_CTE && !rte->self_reference)
        return cte_scan(root, rel, rte);
    return NULL;
}

static void offer_some_clauses(PlannerInfo *root, RelOptInfo *rel, Tree *scan, List *pushed, List *left)
{
    List *local = get_actual_clauses(left);
    List *columns =
        pull_var_clause((Node *)list_make2(rel->reltarget->exprs, local), PVC_RECURSE_PLACEHOLDERS);
    if (clause_obstacle(root, (Node *)columns))
        return;
    Path *fallback = path_scan_with(root, rel, pushed, columns);
    Tree *tree = clauses_filter(scan, pushed, fallback->rows / scan->rows);
    query_path_offer(root, rel, &(Offer){.tree = tree, .fallback = fallback, .local_clauses = local});
}

static Tree *filtered_tree(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte, Tree *input)
{
    const char *obstacle = NULL;
    List *left;
    List *pushed = clauses_split(root, clauses_in_order(root, rel->baserestrictinfo), &left, &obstacle);
    if (left == NIL && (obstacle = target_obstacle(root, rel, NULL, NULL)) == NULL)
        return clauses_filter(input, pushed,
                              input->kind == TREE_SCAN
                                  ? rel->rows / input->rows * selectivity_correction(root, pushed)
                                  : rel->rows / Max(rel->tuples, 1));

    scan_path_note_obstacle(root, rel->relids, obstacle);
    if (pushed && rte->rtekind == RTE_RELATION && !rte->inh && extract_actual_clauses(left, true) == NIL)
        offer_some_clauses(root, rel, input, pushed, left);
    return NULL;
}

/* Another kind of table is fed in for the sake of its subqueries. PostgreSQL runs the clauses before those.
 */
static Tree *feed_for_subqueries(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte)
{
    if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample || rel->fdwroutine ||
        !subplans_read_table(root, (Node *)extract_actual_clauses(rel->baserestrictinfo, false)))
        return NULL;
    List *fed = NIL, *pushed = NIL;
    ListCell *cell;
    foreach (cell, clauses_in_order(root, rel->baserestrictinfo)) {
        RestrictInfo *info = lfirst(cell);
        if (pushed || contain_subplans((Node *)info->clause))
            pushed = lappend(pushed, info);
        else
            fed = lappend(fed, info);
    }
    List *clauses = clauses_of(pushed);
    List *columns =
        pull_var_clause((Node *)list_make2(rel->reltarget->exprs, clauses), PVC_RECURSE_PLACEHOLDERS);
    if (contain_volatile_functions((Node *)fed) ||
        clause_obstacle(root, (Node *)list_make2(clauses, columns)) || target_obstacle(root, rel, NULL, NULL))
        return NULL;
    Tree *feed = tree_feed(root, path_scan_with(root, rel, fed, columns), true);
    return clauses_filter(feed, pushed, rel->rows / feed->rows);
}

void base_rel_consider(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
    if (IS_DUMMY_REL(rel) || !bms_is_empty(rel->lateral_relids))
        return;
    Tree *tree = unfiltered_tree(root, rel, rte);
    if (tree)
        tree = filtered_tree(root, rel, rte, tree);
    else if (!rte->inh)
        tree = feed_for_subqueries(root, rel, rte);
    else if ((tree = union_of_children(root, rel)) && target_obstacle(root, rel, NULL, NULL))
        tree = NULL;
    if (tree)
        rel_state_ensure(rel)->tree = tree;
}
