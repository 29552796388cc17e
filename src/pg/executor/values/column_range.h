/* Turns a comparison of a column with a value into the range that storage can skip by. */
#ifndef STRATA_PG_EXECUTOR_VALUES_COLUMN_RANGE_H
#define STRATA_PG_EXECUTOR_VALUES_COLUMN_RANGE_H

#include "nodes/execnodes.h"

#include "common/program/program.h"
#include "pg/table/scan/table_scan.h"

/* Fills in the bounds, which include their ends. False if there are none, or the value cannot be had yet. */
bool column_range_evaluate(ExprState *value, ExprKind comparison, ExprContext *context, ColumnRange *range);

#endif
