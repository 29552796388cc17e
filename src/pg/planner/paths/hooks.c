/* Where PostgreSQL's planner calls in. */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "pg/planner/base/changed_rows.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/cursor.h"
#include "pg/planner/base/display.h"
#include "pg/planner/base/jit.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/native/index_path.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/paths/base_rel.h"
#include "pg/planner/paths/hooks.h"
#include "pg/planner/paths/join_search.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/paths/store_path.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/table/page/access_method.h"

static set_rel_pathlist_hook_type next_rel_hook;
static create_upper_paths_hook_type next_upper_hook;

/* PostgreSQL tries min(x) as ORDER BY x LIMIT 1, in the hope of an index. The engine does better with min. */
static bool seeks_extreme_by_index(const PlannerInfo *root)
{
    const TargetEntry *only =
        list_length(root->processed_tlist) == 1 ? linitial(root->processed_tlist) : NULL;
    return root->parent_root && root->parent_root->parse->hasAggs && only && only->resname &&
           strcmp(only->resname, "agg_target") == 0;
}

/* Rows that are to be locked need a scan that can fetch them again. */
static bool engine_may_run(const PlannerInfo *root)
{
    return setting_engine != ENGINE_OFF && (root->rowMarks == NIL || query_changes_rows(root)) &&
           !seeks_extreme_by_index(root);
}

/* What UPDATE assigns is left to PostgreSQL, which computes it again after a concurrent update. */
static void finish_from(PlannerInfo *root, RelOptInfo *rel)
{
    if (query_changes_rows(root))
        query_path_offer_rel(root, rel, NULL, NIL);
    else
        upper_rel_from_finished(root, rel);
}

static void on_base_rel(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
    if (next_rel_hook)
        next_rel_hook(root, rel, relid, rte);
    if (rte->rtekind == RTE_RELATION && !rte->inh && !IS_DUMMY_REL(rel) && relid_is_strata(rte->relid)) {
        scan_path_add_workers(root, rel);
        scan_path_add(rel);
        index_paths_adjust(root, rel);
    }
    if (!engine_may_run(root))
        return;
    base_rel_consider(root, rel, rte);
    bool is_changed_partition =
        query_changes_rows(root) && IS_OTHER_REL(rel) && bms_is_member((int)relid, root->leaf_result_relids);
    if (bms_equal(rel->relids, query_relids(root)) || is_changed_partition)
        finish_from(root, rel);
}

static RelOptInfo *on_join_search(PlannerInfo *root, int levels, List *rels)
{
    RelOptInfo *rel = join_search(root, levels, rels);
    if (engine_may_run(root) && bms_equal(rel->relids, query_relids(root))) {
        finish_from(root, rel);
        set_cheapest(rel);
    }
    return rel;
}

static void on_upper_rel(PlannerInfo *root, UpperRelationKind kind, RelOptInfo *input, RelOptInfo *rel,
                         void *extra)
{
    if (next_upper_hook)
        next_upper_hook(root, kind, input, rel, extra);
    if (kind == UPPERREL_GROUP_AGG)
        upper_rel_consider_grouping(root, input, rel);
    else if (kind == UPPERREL_WINDOW)
        upper_rel_consider_windows(root, input, rel);
    else if (kind == UPPERREL_DISTINCT)
        upper_rel_consider_distinct(root, input, rel);
    else if (kind == UPPERREL_FINAL)
        query_path_finish(root);
    if (kind != UPPERREL_FINAL || !engine_may_run(root))
        return;
    if (root->parse->setOperations)
        upper_rel_consider_set_operation(root, rel);
    else
        store_path_consider(root, rel);
}

void planner_init(void)
{
    cursor_init();
    display_init();
    jit_init();
    store_path_init();
    join_search_init(on_join_search);
    next_rel_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = on_base_rel;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = on_upper_rel;
}
