/* What a role may learn about rows that it cannot select. */
#ifndef STRATA_PG_EXECUTOR_NODES_DISCLOSURE_H
#define STRATA_PG_EXECUTOR_NODES_DISCLOSURE_H

#include "nodes/execnodes.h"

/*
 * May the current role select every row and column of the table? If not, a count of skipped segments or
 * refined rows would tell it what the others hold.
 */
bool table_is_disclosed(Oid relid);

/* The same for all that a statement reads. */
bool statement_is_disclosed(const EState *estate);

#endif
