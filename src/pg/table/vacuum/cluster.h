/* The access method's callback for VACUUM FULL and CLUSTER. */
#ifndef STRATA_PG_TABLE_VACUUM_CLUSTER_H
#define STRATA_PG_TABLE_VACUUM_CLUSTER_H

#include "access/tableam.h"

void cluster_add_callbacks(TableAmRoutine *routine);

#endif
