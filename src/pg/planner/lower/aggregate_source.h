/*
 * The pipelines that bring a grouping's aggregates to its stage. Plain aggregates read the input. A DISTINCT
 * one reads the input's groups by the keys and its operands. An ordered one reads a sorted stage, and yields
 * its value once for each group.
 */
#ifndef STRATA_PG_PLANNER_LOWER_AGGREGATE_SOURCE_H
#define STRATA_PG_PLANNER_LOWER_AGGREGATE_SOURCE_H

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/lower/scope.h"

typedef struct AggregateSource {
    Aggref *example; /* an aggregate that reads it; NULL for the plain ones */
    List *pipelines;
    StageDraft *stage; /* what they scan, if it is not the input; its first columns are the keys */
    int key_count;
    i32 weight; /* of a sorted stage of counted values: the count's column; otherwise NONE */
} AggregateSource;

/* A stage whose first columns are the keys. A pipeline without a view scans a stage that is one too. */
StageDraft *keyed_stage(Lowering *lowering, const Tree *tree, List *keys, StageKind kind, List *pipelines,
                        double rows);

/* For `aggref`, or with NULL for the plain aggregates, over a copy of the pipelines of the tree's input. */
AggregateSource *aggregate_source_create(Lowering *lowering, const Tree *tree, List *keys, List *input,
                                         Aggref *aggref);
AggregateSource *aggregate_source_find(List *sources, const Aggref *aggref);
bool aggregates_share_source(Aggref *first, const Aggref *second);

/* The aggregate's parts, in one of the source's pipelines. */
bool aggregate_source_split(const AggregateSource *source, PipelineDraft *pipeline, Aggref *aggref,
                            AggregateSplit *split);

#endif
