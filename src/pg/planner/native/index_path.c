#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "common/format/chunk.h"
#include "pg/planner/base/expr_map.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/native/index_path.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"

#define ASSUMED_LOOPS 1000 /* of a parameterized scan, over which its decompressed blocks are shared */

static double stored_bytes(PlannerInfo *root, const RelOptInfo *rel, Var *column)
{
    if (column->varattno <= 0 || get_typlen(column->vartype) > 0 ||
        value_type_of(column->vartype) != TYPE_BYTES)
        return 0;
    int32 width = get_attavgwidth(root->simple_rte_array[rel->relid]->relid, column->varattno);
    double entries = estimate_values(root, (Node *)column) * ceil(rel->tuples / SEGMENT_MAX_ROWS);
    return Min(rel->tuples, entries) * (width ? width : get_typavgwidth(column->vartype, column->vartypmod));
}

static bool reads_neighbours(PlannerInfo *root, const Path *path)
{
    if (IsA(path, BitmapHeapPath))
        path = ((const BitmapHeapPath *)path)->bitmapqual;
    return IsA(path, IndexPath) && path->param_info == NULL &&
           estimate_follows_row_order(
               root,
               (Node *)linitial_node(TargetEntry, ((const IndexPath *)path)->indexinfo->indextlist)->expr);
}

static double rows_fetched(const RelOptInfo *rel, const Path *path)
{
    const Path *index = IsA(path, BitmapHeapPath) ? ((const BitmapHeapPath *)path)->bitmapqual : path;
    double rows =
        IsA(index, IndexPath) ? ((const IndexPath *)index)->indexselectivity * rel->tuples : path->rows;
    return Max(rows / (path->parallel_workers + 1), path->rows);
}

/* The first rows cost most, and a LIMIT takes a share of a path's cost. So all get the price of those. */
static Cost decoding_cost(PlannerInfo *root, const RelOptInfo *rel, const Path *path, List *columns,
                          double rows)
{
    double share = path->param_info         ? ASSUMED_LOOPS
                   : root->limit_tuples > 0 ? Min(root->limit_tuples / path->rows, 1)
                                            : 1;
    Cost cost = 0;
    ListCell *cell;
    foreach (cell, columns) {
        double bytes = stored_bytes(root, rel, lfirst(cell));
        if (bytes > 0 && reads_neighbours(root, path))
            bytes *= Min(rows * share / rel->tuples, 1);
        cost += cost_of_fetching(rows * share, bytes) / share;
    }
    return cost;
}

static int compare_costs(const ListCell *a, const ListCell *b)
{
    return compare_path_costs(lfirst(a), lfirst(b), TOTAL_COST);
}

static List *own_columns(const RelOptInfo *rel, List *exprs)
{
    List *columns = exprs_distinct(pull_var_clause((Node *)exprs, PVC_RECURSE_PLACEHOLDERS));
    ListCell *cell;
    foreach (cell, columns)
        if (lfirst_node(Var, cell)->varno != (int)rel->relid)
            columns = foreach_delete_current(columns, cell);
    return columns;
}

static void charge_paths(PlannerInfo *root, const RelOptInfo *rel, List *paths, List *tested, List *returned)
{
    ListCell *cell;
    foreach (cell, paths) {
        Path *path = lfirst(cell);
        if (path->pathtype == T_IndexScan || path->pathtype == T_BitmapHeapScan)
            path->total_cost += decoding_cost(root, rel, path, tested, rows_fetched(rel, path)) +
                                decoding_cost(root, rel, path, returned, path->rows);
    }
    list_sort(paths, compare_costs);
}

void index_paths_adjust(PlannerInfo *root, RelOptInfo *rel)
{
    if (rel->indexlist == NIL)
        return;
    List *tested = own_columns(rel, extract_actual_clauses(rel->baserestrictinfo, false));
    List *returned = list_difference(own_columns(rel, rel->reltarget->exprs), tested);
    charge_paths(root, rel, rel->pathlist, tested, returned);
    charge_paths(root, rel, rel->partial_pathlist, tested, returned);

    /* To spare a projection, a scan's plan lists all columns, unless it seems to be asked for a system
     * column. */
    Relids *needs_tid = &rel->attr_needed[SelfItemPointerAttributeNumber - rel->min_attr];
    *needs_tid = bms_add_member(*needs_tid, (int)rel->relid);
}
