/* The aggregates that read their values in order, from a range of a sorted stage's rows. */
#ifndef STRATA_PG_PLANNER_LOWER_ORDERED_H
#define STRATA_PG_PLANNER_LOWER_ORDERED_H

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/emit/neighbours.h"
#include "pg/planner/lower/scope.h"

/* An operand of the aggregate, or with NULL its aggregate_argument, in a pipeline: NULL where FILTER rejects
 * the row. */
i32 pipeline_operand(PipelineDraft *pipeline, const Aggref *aggref, Node *operand);

/* Likewise as a column of a stage of such rows. */
i32 stored_operand(StageDraft *stage, const Aggref *aggref, Node *operand);

/* string_agg or array_agg over a range of that stage. */
i32 stored_list(StageDraft *stage, const Aggref *aggref, RowRange range);

/* One element of such an array_agg, from 1. */
i32 stored_element(StageDraft *stage, const Aggref *aggref, RowRange range, int32 subscript);

/*
 * A percentile or mode. The range is in order of `value`, with NULLs last. Each row stands for `weight`
 * values, or for one if that is NONE.
 */
i32 ranked_value(PipelineDraft *pipeline, const Aggref *aggref, i32 value, i32 weight, RowRange range);

/* What must hold of a percentile's fraction, or NULL if it surely does. */
Node *fraction_requirement(PlannerInfo *root, const Aggref *aggref);

/* For an aggregate that is neither ordered nor DISTINCT. */
bool pipeline_split(PipelineDraft *pipeline, Aggref *aggref, AggregateSplit *split);

#endif
