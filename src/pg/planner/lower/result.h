/* The way from a program's last stage to PostgreSQL's tuples. */
#ifndef STRATA_PG_PLANNER_LOWER_RESULT_H
#define STRATA_PG_PLANNER_LOWER_RESULT_H

#include "pg/planner/lower/draft.h"

/*
 * For each of `columns`, an expression over the result_column()s of `last`, a stage of the tree's rows.
 * Where that stage would only repeat columns of the one that it scans, `may_skip` lets `last` become that
 * one.
 */
List *result_outputs(Lowering *lowering, StageDraft **last, const Tree *tree, List *columns, bool may_skip);

#endif
