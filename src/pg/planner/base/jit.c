/* Compiling the few expressions above a StrataQuery takes longer than most of the engine's queries do. */
#include "postgres.h"

#include "jit/jit.h"
#include "optimizer/planner.h"

#include "pg/planner/base/jit.h"

static planner_hook_type next_planner_hook;
static Cost discounted; /* only its growth during a call matters, so an error needs no cleaning up */

void jit_discount(Cost cost)
{
    discounted += Max(cost, 0);
}

static PlannedStmt *on_plan(Query *query, const char *text, int options, ParamListInfo params)
{
    Cost before = discounted;
    PlannedStmt *statement =
        (next_planner_hook ? next_planner_hook : standard_planner)(query, text, options, params);
    Cost backend_cost = statement->planTree->total_cost - (discounted - before);
    if (discounted > before) {
        if (backend_cost <= jit_above_cost)
            statement->jitFlags = PGJIT_NONE;
        if (backend_cost <= jit_optimize_above_cost)
            statement->jitFlags &= ~PGJIT_OPT3;
        if (backend_cost <= jit_inline_above_cost)
            statement->jitFlags &= ~PGJIT_INLINE;
    }
    discounted = before;
    return statement;
}

void jit_init(void)
{
    next_planner_hook = planner_hook;
    planner_hook = on_plan;
}
