/* Lowers each node of a tree to the open pipelines that yield its rows. */
#ifndef STRATA_PG_PLANNER_LOWER_PIPELINES_H
#define STRATA_PG_PLANNER_LOWER_PIPELINES_H

#include "pg/planner/lower/scope.h"

List *lower_tree(Lowering *lowering, const Tree *tree);

/* Likewise under another gate, or under none. A stage that other pipelines may come to read takes none. */
List *lower_gated(Lowering *lowering, const Tree *tree, StageDraft *gate);

/* Drops the rows for which the clause is not true. */
void pipeline_test(PipelineDraft *pipeline, Node *clause);

/* A stage of the tree's rows, a pipeline that reads it, and a list of such a pipeline over a new stage. */
StageDraft *stage_of_rows(List *pipelines, const Tree *tree);
PipelineDraft *lower_stage_scan(Lowering *lowering, StageDraft *stage, const Tree *tree);
List *lower_stored(Lowering *lowering, List *pipelines, const Tree *tree);

/* What was remembered under `key`, or NULL. */
void *lowering_recall(const Lowering *lowering, const void *key);
void *lowering_remember(Lowering *lowering, const void *key, void *value);

#endif
