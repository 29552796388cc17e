/* The access method's start, and which tables are its own. */
#ifndef STRATA_STORAGE_HANDLER_H
#define STRATA_STORAGE_HANDLER_H

#include "utils/rel.h"

void storage_init(void);

bool relation_is_strata(Relation relation);

/* For the planner, which has no open relation. False for partitioned parents, views and the like. */
bool relid_is_strata(Oid relid);

#endif
