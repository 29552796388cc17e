/* Lowers each node of a tree to a flow: the open pipelines that yield its rows. */
#ifndef STRATA_PLANNER_LOWER_FLOW_H
#define STRATA_PLANNER_LOWER_FLOW_H

#include "pg/planner/lower/scope.h"

List *flow_of_tree(Lowering *lowering, const Tree *tree);

/* A flow that reads a stage of the tree's rows. */
List *flow_of_stage(Lowering *lowering, StageDraft *stage, const Tree *tree);

/* What was remembered under `key`, or NULL. */
void *lowering_recall(const Lowering *lowering, const void *key);
void *lowering_remember(Lowering *lowering, const void *key, void *value);

#endif
