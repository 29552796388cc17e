/* The lines that EXPLAIN shows for pipelines. */
#ifndef STRATA_PG_PLANNER_LOWER_DESCRIBE_H
#define STRATA_PG_PLANNER_LOWER_DESCRIBE_H

#include "pg/planner/lower/draft.h"

/* The names of the columns and aggregates in an expression, as C strings. */
List *column_names(const PlannerInfo *root, Node *expr);

/* For a pipeline of `sink`, once that and the stages it reads have their numbers. */
char *describe_pipeline(const PipelineDraft *pipeline, const StageDraft *sink);

#endif
