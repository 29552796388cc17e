#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "pg/planner/base/references.h"
#include "pg/planner/native/pruning.h"

/* For fewer, skipping segments by their ranges does about as well, and the plan is made faster. */
#define LEAST_PARTS 8

static Bitmapset *partition_columns(const RelOptInfo *rel)
{
    Bitmapset *columns = NULL;
    for (int i = 0; i < rel->part_scheme->partnatts; i++)
        pull_varattnos((Node *)rel->partexprs[i], rel->relid, &columns);
    return columns;
}

static bool may_prune(Node *clause, const Bitmapset *keys, Index relid)
{
    Bitmapset *columns = NULL;
    pull_varattnos(clause, relid, &columns);
    return bms_overlap(columns, keys) && !contain_subplans(clause) &&
           (has_param_of_kind(clause, PARAM_EXTERN) || contain_mutable_functions(clause));
}

/* A scan's plan takes its clauses from the relation, so each path gets a relation of its own. */
static RelOptInfo *without_columns(const RelOptInfo *rel, List *clauses)
{
    RelOptInfo *copy = memcpy(palloc(sizeof *copy), rel, sizeof *copy);
    copy->baserestrictinfo = clauses;
    copy->reltarget = create_empty_pathtarget();
    copy->consider_parallel = false;
    return copy;
}

Tree *pruning_feed(const Tree *scan)
{
    PlannerInfo *root = scan->root;
    const RelOptInfo *rel = root->simple_rel_array[bms_singleton_member(scan->relids)];
    if (list_length(scan->parts) < LEAST_PARTS || rel->part_scheme == NULL || IS_OTHER_REL(rel))
        return NULL;
    Bitmapset *keys = partition_columns(rel);
    List *clauses = NIL, *scans = NIL;
    ListCell *cell;
    foreach (cell, rel->baserestrictinfo)
        if (may_prune((Node *)lfirst_node(RestrictInfo, cell)->clause, keys, rel->relid))
            clauses = lappend(clauses, lfirst(cell));
    if (clauses == NIL)
        return NULL;
    foreach (cell, scan->parts)
        scans = lappend(
            scans, create_seqscan_path(root, without_columns(root->simple_rel_array[lfirst_int(cell)], NIL),
                                       NULL, 0));
    return tree_feed(
        root,
        (Path *)create_append_path(root, without_columns(rel, clauses), scans, NIL, NIL, NULL, 0, false, -1),
        true);
}
