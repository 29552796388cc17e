/*
 * Range joins. Where a join's condition compares a value of the joined row with one of the probing row, the
 * index is sorted by the former, and a row tries only the places that a search leaves. The condition is still
 * tested.
 */
#ifndef STRATA_ENGINE_OPS_JOIN_JOIN_RANGE_H
#define STRATA_ENGINE_OPS_JOIN_JOIN_RANGE_H

#include "engine/ops/join/join_index.h"

/* The codes that a probing row's matches have in the index's order. Either end may be NULL. */
typedef struct JoinRange {
    Node *low;
    Node *high;
    bool ends_at_extreme; /* the last match is one that the step's `extreme_column` asks for */
} JoinRange;

/* Call it once the keys are bound. If a search pays, it sets the index's `order`, and
 * narrows `*may_match`. */
JoinRange join_range_plan(PipelineBinding *binding, const Step *step, Input *input, JoinIndex *index,
                          Node **may_match);

/* Places in a sorted index. */
typedef struct Places {
    Node *first;
    Node *count;
} Places;

Places join_range_search(Graph *graph, const JoinIndex *index, JoinRange range, Node *may_match);

/* Those of the places up to `last` that have its code. */
Places join_range_ties(Graph *graph, const JoinIndex *index, Places places, Node *last);

#endif
