/* The executor reads only the types of a custom_scan_tlist, so a window function there may become a plain
 * call. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/display.h"

static planner_hook_type next_planner_hook;
static List **noted; /* of the innermost statement that is being planned */

void display_note(CustomScan *scan)
{
    if (EXPLAIN_NEEDS_WINDOW_NODE && noted)
        *noted = lappend(*noted, scan);
}

static Node *without_windows(Node *node, void *unused)
{
    node = expression_tree_mutator(node, without_windows, NULL);
    if (node == NULL || !IsA(node, WindowFunc))
        return node;
    const WindowFunc *call = (WindowFunc *)node;
    return (Node *)makeFuncExpr(call->winfnoid, call->wintype, call->args, call->wincollid, call->inputcollid,
                                COERCE_EXPLICIT_CALL);
}

static PlannedStmt *on_plan(Query *query, const char *text, int options, ParamListInfo params)
{
    List **enclosing = noted;
    List *scans = NIL;
    PlannedStmt *statement;
    noted = &scans;
    PG_TRY();
    {
        statement = (next_planner_hook ? next_planner_hook : standard_planner)(query, text, options, params);
    }
    PG_FINALLY();
    {
        noted = enclosing;
    }
    PG_END_TRY();

    ListCell *cell;
    foreach (cell, scans) {
        CustomScan *scan = lfirst(cell);
        scan->custom_scan_tlist = (List *)without_windows((Node *)scan->custom_scan_tlist, NULL);
    }
    return statement;
}

void display_init(void)
{
    next_planner_hook = planner_hook;
    planner_hook = on_plan;
}
