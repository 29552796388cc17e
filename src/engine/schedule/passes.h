/* Runs a pass on the query's device, and keeps the statistics of that. */
#ifndef STRATA_ENGINE_SCHEDULE_PASSES_H
#define STRATA_ENGINE_SCHEDULE_PASSES_H

#include "engine/ir/pass.h"

static inline bool pass_is_idle(const Pass *pass)
{
    return pass->rows == 0 || pass->yields_nothing;
}

/* Adds to `outcome`. Returns false if a sink filled up; any other stop ends the query. */
bool pass_run(Pass *pass, i32 stage, Outcome *outcome);

/* Loading, copying and compiling are not counted as a pass's time. */
typedef struct PassTimer {
    double start;
} PassTimer;

PassTimer pass_timer_start(const Query *query);
void pass_timer_report(Query *query, PassTimer timer, PassReport report);

#endif
