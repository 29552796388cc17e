/* Which tables are strata's. */
#ifndef STRATA_PG_TABLE_PAGE_ACCESS_METHOD_H
#define STRATA_PG_TABLE_PAGE_ACCESS_METHOD_H

#include "access/tableam.h"

/* storage_init() fills it in. */
extern TableAmRoutine table_routine;

bool relation_is_strata(Relation relation);

/* For the planner, which has no open relation. False for partitioned parents, views and the like. */
bool relid_is_strata(Oid relid);

/* False too for another session's temporary table, and on a standby for an unlogged one. */
bool relation_has_readable_file(Relation relation);

/*
 * Locks a table and its partitions, and returns the Oids of those that are strata's, or of all. Raises an
 * error if there are none, or the role does not own each.
 */
List *owned_tables_under(Oid relid, LOCKMODE mode, bool of_any_kind);

#endif
