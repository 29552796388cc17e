/* Puts StrataScan in the place of a sequential scan of a strata table. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "utils/spccache.h"

#include "pg/planner/emit/query_plan.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/native/speculation.h"

static Plan *plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
                       List *children)
{
    CustomScan *scan = makeNode(CustomScan);
    List *bounded = NIL;
    List *comparisons = NIL;
    List *early = NIL;
    ListCell *cell;
    scan->scan.plan.targetlist = tlist;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    foreach (cell, clauses_that_may_skip(root, scan->scan.plan.qual)) {
        ColumnBound bound;
        if (!expr_as_bound(lfirst(cell), &bound) || bound.column->varno != (int)rel->relid)
            continue;
        bounded = lappend_int(bounded, bound.column->varattno);
        comparisons = lappend_int(comparisons, bound.comparison);
        early = lappend_int(early, IsA(bound.value, Param) &&
                                       param_is_safe_to_speculate(root, (Param *)bound.value));
        scan->custom_exprs = lappend(scan->custom_exprs, copyObject(bound.value));
    }
    scan->scan.scanrelid = rel->relid;
    scan->flags = path->flags;
    scan->methods = &strata_scan_methods;
    scan->custom_private = list_make4(bounded, comparisons, early, path->custom_private);
    return &scan->scan.plan;
}

/* A path's custom_private holds its obstacles. */
static const CustomPathMethods scan_path_methods = {.CustomName = "StrataScan", .PlanCustomPath = plan_scan};

static bool path_is_strata_scan(const Path *path)
{
    return IsA(path, CustomPath) && ((const CustomPath *)path)->methods == &scan_path_methods;
}

/* What a sequential scan is charged for the pages of columns that this scan does not read. */
static Cost unread_cost(const RelOptInfo *rel)
{
    Bitmapset *columns = NULL;
    ListCell *cell;
    double page_cost;
    pull_varattnos((Node *)rel->reltarget->exprs, rel->relid, &columns);
    foreach (cell, rel->baserestrictinfo)
        pull_varattnos((Node *)lfirst_node(RestrictInfo, cell)->clause, rel->relid, &columns);
    if (bms_is_member(-FirstLowInvalidHeapAttributeNumber, columns) ||
        bms_num_members(columns) >= rel->max_attr)
        return 0;
    get_tablespace_page_costs(rel->reltablespace, NULL, &page_cost);
    return page_cost * rel->pages * (1 - (double)bms_num_members(columns) / rel->max_attr);
}

static int compare_total_costs(const ListCell *a, const ListCell *b)
{
    return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

static void replace_sequential_scans(List *paths, Cost saving)
{
    ListCell *cell;
    foreach (cell, paths) {
        const Path *sequential = lfirst(cell);
        if (sequential->pathtype != T_SeqScan)
            continue;
        CustomPath *path = makeNode(CustomPath);
        path->path = *sequential;
        NodeSetTag(path, T_CustomPath);
        path->path.pathtype = T_CustomScan;
        path->path.total_cost = Max(sequential->total_cost - saving, sequential->startup_cost);
        path->flags = CUSTOMPATH_SUPPORT_PROJECTION |
                      (sequential->parallel_aware ? 0 : CUSTOMPATH_SUPPORT_BACKWARD_SCAN);
        path->methods = &scan_path_methods;
        lfirst(cell) = path;
    }
    list_sort(paths, compare_total_costs);
}

void scan_path_add_workers(PlannerInfo *root, RelOptInfo *rel)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (!rel->consider_parallel || rel->lateral_relids || rte->tablesample)
        return;

    int32 width = get_relation_data_width(rte->relid, rel->attr_widths - rel->min_attr);
    double pages =
        rel->tuples * (double)(width + MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData)) / BLCKSZ;
    int workers = compute_parallel_worker(rel, pages, -1, max_parallel_workers_per_gather);
    if (workers > 0)
        add_partial_path(rel, create_seqscan_path(root, rel, NULL, workers));
}

void scan_path_add(RelOptInfo *rel)
{
    Cost saving = unread_cost(rel);
    replace_sequential_scans(rel->pathlist, saving);
    replace_sequential_scans(rel->partial_pathlist, saving);
}

static void note_in_paths(const List *paths, const char *obstacle)
{
    ListCell *cell;
    foreach (cell, paths) {
        CustomPath *path = lfirst(cell);
        if (path_is_strata_scan(&path->path))
            path->custom_private = list_append_unique(path->custom_private, makeString(pstrdup(obstacle)));
    }
}

void scan_path_note_obstacle(PlannerInfo *root, Relids relids, const char *obstacle)
{
    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt); /* the genetic search frees its own */
    for (int i = 1; i < root->simple_rel_array_size; i++) {
        const RelOptInfo *rel = root->simple_rel_array[i];
        if (!rel || !(bms_is_member(i, relids) || bms_overlap(rel->top_parent_relids, relids)))
            continue;
        note_in_paths(rel->pathlist, obstacle);
        note_in_paths(rel->partial_pathlist, obstacle);
    }
    MemoryContextSwitchTo(caller);
}
