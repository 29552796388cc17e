/* Makes the columns of finished StrataQuery nodes fit for EXPLAIN to print. */
#ifndef STRATA_PG_PLANNER_BASE_DISPLAY_H
#define STRATA_PG_PLANNER_BASE_DISPLAY_H

#include "nodes/plannodes.h"

void display_init(void);

/* Call it for each node as it is created. Its custom_scan_tlist is changed once planning has ended. */
void display_note(CustomScan *scan);

#endif
