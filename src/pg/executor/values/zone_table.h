/* A time zone's offsets from UTC, as rows for EXPR_STEP. */
#ifndef STRATA_PG_EXECUTOR_VALUES_ZONE_TABLE_H
#define STRATA_PG_EXECUTOR_VALUES_ZONE_TABLE_H

#include "common/program/value.h"

/*
 * Adds rows of (start, offset), in microseconds, where a start is in local time or in UTC. `name` is as for
 * AT TIME ZONE, or NULL for the session's zone. False, with nothing added, if the zone is unknown or is an
 * abbreviation whose meaning has changed.
 */
bool zone_table_add(RowsBuilder *rows, const text *name, bool by_local_time);

#endif
