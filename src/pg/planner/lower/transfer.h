/* Passes filters along the join graph. The keys that a small table's conditions leave narrow the scan of each
 * larger table that must match them, wherever the join order has put the two. So a wrong order builds few
 * rows. */
#ifndef STRATA_PG_PLANNER_LOWER_TRANSFER_H
#define STRATA_PG_PLANNER_LOWER_TRANSFER_H

#include "pg/planner/lower/draft.h"

typedef struct JoinGraph JoinGraph;

/* The graph of which the join is part: the lowering's present one, or a new one. */
JoinGraph *join_graph_of(Lowering *lowering, const Tree *join);

/* If the tree's keys are passed on, the stage that holds its rows for all readers. Otherwise NULL. */
StageDraft *transfer_stage(Lowering *lowering, const Tree *tree);

/* Narrows the tree's pipelines by the keys that are passed to it. */
void transfer_into(Lowering *lowering, const Tree *tree, List *pipelines);

#endif
