/* The order of a stage of rows. */
#ifndef STRATA_PG_PLANNER_LOWER_SORT_H
#define STRATA_PG_PLANNER_LOWER_SORT_H

#include "pg/planner/lower/draft.h"

/* Adds a key: the stage's `column`, which holds `expr`. */
void stage_sort_by(Lowering *lowering, StageDraft *stage, i32 column, Node *expr,
                   const SortGroupClause *clause);
/* Likewise one by which equal rows need only be neighbours. `clause` is optional. */
void stage_group_by(Lowering *lowering, StageDraft *stage, i32 column, Node *expr,
                    const SortGroupClause *clause);

/* Adds all of the ordering's keys, and its count. */
void stage_order(Lowering *lowering, StageDraft *stage, const Ordering *ordering, PlannerInfo *root);

/* Rows that tie in the stage's keys, if it has any, will be in the order in which its pipelines
 * yield them. */
void stage_keep_input_order(StageDraft *stage);

/* The stage's SortKeys, as a program lists them. */
List *sort_key_words(const StageDraft *stage);

#endif
