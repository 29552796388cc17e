#include "postgres.h"

#include "optimizer/planner.h"

#include "pg/planner/base/cursor.h"

static planner_hook_type next_planner_hook;
static int cursor_options;

static PlannedStmt *on_plan(Query *query, const char *text, int options, ParamListInfo params)
{
    int enclosing = cursor_options;
    cursor_options = options;
    PlannedStmt *statement =
        (next_planner_hook ? next_planner_hook : standard_planner)(query, text, options, params);
    cursor_options = enclosing;
    return statement;
}

void cursor_init(void)
{
    next_planner_hook = planner_hook;
    planner_hook = on_plan;
}

bool cursor_scrolls_if_plan_can(void)
{
    return (cursor_options & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL | CURSOR_OPT_NO_SCROLL)) ==
           CURSOR_OPT_FAST_PLAN;
}
