/* Gets hold of a scan's columns for as long as it runs. */
#ifndef STRATA_ENGINE_SCHEDULE_SUPPLY_H
#define STRATA_ENGINE_SCHEDULE_SUPPLY_H

#include "engine/ir/pass.h"

/* The pass is numbered, and scans a table. */
void supply_and_run(Pass *pass, Outcome *outcome);

#endif
