/* Nodes are also sought when their scans run: a recheck after a concurrent update makes nodes in
 * mid-statement. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "pg/table/page/access_method.h"
#include "pg/table/page/compat.h"
#include "pg/table/scan/prefetch_guard.h"

#ifdef BITMAP_SCANS_ITERATE
void prefetch_guard_watch(QueryDesc *query)
{
}
#else
typedef struct Statement {
    dlist_node link;
    PlanState *plan;
    MemoryContextCallback end;
} Statement;

static dlist_head statements = DLIST_STATIC_INIT(statements);

static void forget_statement(void *statement)
{
    dlist_delete(&((Statement *)statement)->link);
}

/* A parallel scan's leader and workers must agree from the start on whether they prefetch. */
static bool stop_every_prefetch(PlanState *node, void *unused)
{
    if (IsA(node, BitmapHeapScanState) && relation_is_strata(((ScanState *)node)->ss_currentRelation))
        ((BitmapHeapScanState *)node)->prefetch_maximum = 0;
    return planstate_tree_walker(node, stop_every_prefetch, NULL);
}

void prefetch_guard_watch(QueryDesc *query)
{
    stop_every_prefetch(query->planstate, NULL);
    MemoryContext memory = query->estate->es_query_cxt;
    Statement *statement = MemoryContextAlloc(memory, sizeof *statement);
    *statement = (Statement){.plan = query->planstate, .end = {.func = forget_statement, .arg = statement}};
    MemoryContextRegisterResetCallback(memory, &statement->end);
    dlist_push_head(&statements, &statement->link);
}

static PlanState *recheck_plan(PlanState *node)
{
    if (IsA(node, ModifyTableState))
        return ((ModifyTableState *)node)->mt_epqstate.recheckplanstate;
    return IsA(node, LockRowsState) ? ((LockRowsState *)node)->lr_epqstate.recheckplanstate : NULL;
}

static bool stop_prefetch(PlanState *node, void *scan)
{
    if (!node)
        return false;
    if (IsA(node, BitmapHeapScanState) && ((ScanState *)node)->ss_currentScanDesc == scan) {
        ((BitmapHeapScanState *)node)->prefetch_maximum = 0;
        return true;
    }
    return stop_prefetch(recheck_plan(node), scan) || planstate_tree_walker(node, stop_prefetch, scan);
}

void prefetch_guard_apply(TableScanDesc scan)
{
    dlist_iter cursor;
    dlist_foreach (cursor, &statements)
        if (stop_prefetch(dlist_container(Statement, link, cursor.cur)->plan, scan))
            return;
}
#endif
