/* Trees for the items of FROM: tables, partitions, UNION ALL, subqueries and CTEs. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "pg/planner/native/feed.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/paths/base_rel.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/sources.h"
#include "pg/planner/rewrite/subquery.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/table/page/access_method.h"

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

static Tree *unfiltered_tree(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte);

/* Each child has its own form of the parent's clauses. */
static Tree *member_tree(PlannerInfo *root, const RelOptInfo *rel, RelOptInfo *child)
{
    Tree *tree = rel_tree(child) ? rel_tree(child) : base_rel_without_table(root, child);
    return tree ? tree_project(root, rel->relids, tree, root->append_rel_array[child->relid]->translated_vars,
                               false)
                : NULL;
}

/* Under LATERAL those clauses, and its columns, may read other relations. */
static Tree *lateral_member_tree(PlannerInfo *root, const RelOptInfo *rel, RelOptInfo *child)
{
    Tree *tree = unfiltered_tree(root, child, root->simple_rte_array[child->relid]);
    if (tree == NULL && (tree = source_generated(root, child)) == NULL)
        return NULL;
    List *lateral = list_copy(tree->lateral);
    List *clauses = source_lateral_exprs(root, clauses_of(clauses_in_order(root, child->baserestrictinfo)),
                                         child->relids, &lateral);
    List *columns = source_lateral_exprs(root, root->append_rel_array[child->relid]->translated_vars,
                                         child->relids, &lateral);
    if (clause_obstacle(root, (Node *)list_make2(clauses, columns)))
        return NULL;
    tree = tree_filter(tree, clauses, child->rows / tree->rows, false);
    tree = tree_project(root, rel->relids, tree, columns, false);
    tree->lateral = lateral;
    return tree;
}

static Tree *union_of_children(PlannerInfo *root, const RelOptInfo *rel)
{
    List *children = live_children(root, rel);
    bool is_lateral = !bms_is_empty(rel->lateral_relids), reads_table = false;
    ListCell *cell;
    foreach (cell, children)
        reads_table |= rel_tree(lfirst(cell)) != NULL;
    if (children == NIL || !(reads_table || is_lateral) || list_length(children) > MAX_UNION_MEMBERS)
        return NULL;

    List *members = NIL;
    foreach (cell, children)
        members = lappend(members, (is_lateral ? lateral_member_tree : member_tree)(root, rel, lfirst(cell)));
    return list_member_ptr(members, NULL) ? NULL : tree_union(root, rel->relids, members);
}

/* People rely on a sorted subquery's order reaching the result, array_agg or row_number(). */
static Tree *subquery_rows(PlannerInfo *root, PlannerInfo *subroot, bool shared)
{
    if (query_tree(subroot) == NULL || subroot->parse->sortClause == NIL)
        return query_tree(subroot);
    bool wants_order = bms_membership(root->all_baserels) == BMS_SINGLETON && !query_ignores_order(root);
    Tree *sorted = wants_order || shared ? query_sorted_tree(subroot) : NULL;
    return sorted || wants_order ? sorted : query_tree(subroot);
}

static Tree *subquery_scan(PlannerInfo *root, const RelOptInfo *rel, PlannerInfo *subroot, bool shared)
{
    Tree *tree = subquery_rows(root, subroot, shared);
    if (tree == NULL)
        return NULL;
    List *columns = query_columns(subroot);
    List *computed = list_concat_unique(list_copy(columns), query_raising_keys(subroot));
    const char *obstacle = clause_obstacle(subroot, (Node *)computed);
    if (obstacle) {
        scan_path_note_obstacle(subroot, subroot->all_baserels, obstacle);
        return NULL;
    }
    tree = tree_project(root, rel->relids, tree_evaluating(tree, computed), columns, shared);
    tree->lateral = rel->subplan_params;
    return tree;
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
    CteUse cte = cte_of(root, rte);
    Tree *tree = subquery_scan(root, rel, cte.root, cte.shared);
    if (tree == NULL || !(tree->repeatable || (!cte.shared && cte.owner == root)))
        return NULL;
    return may_run_repeatedly(root, cte.owner) ? tree : tree_prepaid(tree, cte.owner);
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
                              rel->rows / (input->kind == TREE_SCAN ? input->rows : Max(rel->tuples, 1)));

    scan_path_note_obstacle(root, rel->relids, obstacle);
    if (pushed && rte->rtekind == RTE_RELATION && !rte->inh && bms_is_empty(rel->lateral_relids) &&
        extract_actual_clauses(left, true) == NIL)
        offer_some_clauses(root, rel, input, pushed, left);
    return NULL;
}

/* Another kind of table is fed in for the sake of its subqueries. PostgreSQL runs the clauses
 * before those. */
static Tree *feed_for_subqueries(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte)
{
    if (rte->inh || rte->tablesample || rel->fdwroutine ||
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

static Tree *computed_tree(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
    Tree *tree = unfiltered_tree(root, rel, rte);
    if (tree || !rte->inh)
        return tree ? filtered_tree(root, rel, rte, tree) : NULL;
    tree = union_of_children(root, rel);
    return tree && target_obstacle(root, rel, NULL, NULL) == NULL ? tree : NULL;
}

void base_rel_consider(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
    if (IS_DUMMY_REL(rel) || (!bms_is_empty(rel->lateral_relids) && IS_OTHER_REL(rel)))
        return;
    Tree *tree = computed_tree(root, rel, rte);
    if (tree == NULL && bms_is_empty(rel->lateral_relids) && rte->rtekind == RTE_RELATION &&
        !relid_is_strata(rte->relid))
        tree = feed_for_subqueries(root, rel, rte);
    if (tree && tree->reads_table)
        rel_state_ensure(rel)->tree = tree;
    else if (tree && !bms_is_empty(rel->lateral_relids))
        rel_state_ensure(rel)->feed = tree;
}

Tree *base_rel_without_table(PlannerInfo *root, RelOptInfo *rel)
{
    RelState *state = rel_state_ensure(rel);
    Tree *source = state->feed || IS_DUMMY_REL(rel) ? NULL : source_generated(root, rel);
    if (source)
        state->feed = filtered_tree(root, rel, root->simple_rte_array[rel->relid], source);
    return feed_of_rel(root, rel);
}
