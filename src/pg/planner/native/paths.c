/* Picks and copies PostgreSQL's own paths, to run below a StrataQuery. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"

#include "pg/planner/base/cursor.h"
#include "pg/planner/base/expr_map.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/scan_path.h"
#include "pg/table/page/access_method.h"

#define KIND(Type)                                                                                           \
    {                                                                                                        \
        T_##Type, sizeof(Type)                                                                               \
    }

static const struct {
    NodeTag tag;
    Size size;
} path_kinds[] = {
    KIND(Path),
    KIND(CustomPath),
    KIND(IndexPath),
    KIND(BitmapHeapPath),
    KIND(TidPath),
    KIND(TidRangePath),
    KIND(SubqueryScanPath),
    KIND(ForeignPath),
    KIND(AppendPath),
    KIND(MergeAppendPath),
    KIND(GroupResultPath),
    KIND(MaterialPath),
    KIND(GatherPath),
    KIND(GatherMergePath),
    KIND(NestPath),
    KIND(MergePath),
    KIND(HashPath),
    KIND(ProjectionPath),
    KIND(ProjectSetPath),
    KIND(SortPath),
    KIND(IncrementalSortPath),
    KIND(GroupPath),
    KIND(UpperUniquePath),
    KIND(AggPath),
    KIND(GroupingSetsPath),
    KIND(WindowAggPath),
    KIND(SetOpPath),
    KIND(LimitPath),
};

/* A copy of the top node, which add_path may free and projection may change. NULL for an unknown kind. */
static Path *path_copy(const Path *path)
{
    for (size_t i = 0; i < lengthof(path_kinds); i++)
        if (path_kinds[i].tag == nodeTag(path))
            return memcpy(palloc(path_kinds[i].size), path, path_kinds[i].size);
    return NULL;
}

/* A path list is sorted by total cost until projections are applied, which change all costs alike. */
Path *path_cheapest(const RelOptInfo *rel)
{
    ListCell *cell;
    foreach (cell, rel->pathlist)
        if (((Path *)lfirst(cell))->param_info == NULL)
            return path_copy(lfirst(cell));
    return NULL;
}

static PathTarget *target_of(PlannerInfo *root, List *exprs)
{
    PathTarget *target = create_empty_pathtarget();
    target->exprs = exprs_distinct(exprs);
    return set_pathtarget_cost_width(root, target);
}

Path *path_yielding_also(PlannerInfo *root, Path *path, List *exprs)
{
    PathTarget *target = copy_pathtarget(path->pathtarget);
    add_new_columns_to_pathtarget(target, exprs);
    if (list_length(target->exprs) == list_length(path->pathtarget->exprs))
        return path;
    return (Path *)create_projection_path(root, path->parent, path, set_pathtarget_cost_width(root, target));
}

/* A scan's plan takes its clauses from the relation, so the path gets a relation of its own. */
Path *path_scan_with(PlannerInfo *root, const RelOptInfo *rel, List *restrictinfos, List *exprs)
{
    RelOptInfo *copy = memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));
    copy->baserestrictinfo = restrictinfos;
    copy->reltarget = target_of(root, exprs);
    copy->consider_parallel = false;
    copy->partial_pathlist = NIL;
    copy->ppilist = NIL;
    copy->rows =
        clamp_row_est(rel->tuples * clauselist_selectivity(root, restrictinfos, 0, JOIN_INNER, NULL));
    cost_qual_eval(&copy->baserestrictcost, restrictinfos, root);
    copy->pathlist = list_make1(create_seqscan_path(root, copy, NULL, 0));

    if (relid_is_strata(root->simple_rte_array[rel->relid]->relid))
        scan_path_add(copy);
    return path_cheapest(copy);
}

static List **having_of(Path *path)
{
    switch (nodeTag(path)) {
    case T_AggPath:
        return &((AggPath *)path)->qual;
    case T_GroupPath:
        return &((GroupPath *)path)->qual;
    case T_GroupingSetsPath:
        return &((GroupingSetsPath *)path)->qual;
    default:
        return NULL;
    }
}

Path *path_grouping_with(PlannerInfo *root, const RelOptInfo *rel, List *having, List *exprs)
{
    ListCell *cell;
    foreach (cell, rel->pathlist) {
        if (having_of(lfirst(cell)) == NULL)
            continue;
        Path *path = path_copy(lfirst(cell));
        *having_of(path) = having;
        path->pathtarget = target_of(root, exprs);
        return path;
    }
    return NULL;
}

typedef struct LeafSearch {
    List *inputs;
    List *found;
} LeafSearch;

static bool collect_leaves(Node *node, void *context)
{
    LeafSearch *search = context;
    if (node == NULL || IsA(node, Const))
        return false;
    if (!IsA(node, WindowFunc) && !IsA(node, Var) && !list_member(search->inputs, node))
        return expression_tree_walker(node, collect_leaves, context);
    search->found = lappend(search->found, node);
    return false;
}

Path *path_windows_alone(PlannerInfo *root, const RelOptInfo *rel)
{
    Path *path = path_cheapest(rel);
    if (path == NULL || !IsA(path, WindowAggPath))
        return NULL;
    LeafSearch search = {((WindowAggPath *)path)->subpath->pathtarget->exprs};
    collect_leaves((Node *)path->pathtarget->exprs, &search);
    path->pathtarget = target_of(root, search.found);
    return path;
}

const RelOptInfo *rel_for_order(PlannerInfo *root, const RelOptInfo *rel, List *pathkeys)
{
    Path *cheapest = pathkeys && cursor_scrolls_if_plan_can() ? path_cheapest(rel) : NULL;
    Path *sorted = cheapest ? get_cheapest_fractional_path_for_pathkeys(rel->pathlist, pathkeys, NULL,
                                                                        root->tuple_fraction)
                            : NULL;
    if (sorted == NULL || path_copy(sorted) == NULL ||
        compare_fractional_path_costs(sorted,
                                      &create_sort_path(root, cheapest->parent, cheapest, pathkeys, -1)->path,
                                      root->tuple_fraction) > 0)
        return rel;
    RelOptInfo *copy = memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));
    copy->pathlist = list_make1(sorted);
    return copy;
}
