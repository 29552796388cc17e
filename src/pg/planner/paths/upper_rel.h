/* Trees for what follows FROM and WHERE: grouping, HAVING, DISTINCT, and ORDER BY. */
#ifndef STRATA_PLANNER_UPPER_REL_H
#define STRATA_PLANNER_UPPER_REL_H

#include "pg/planner/tree/tree.h"

/* The relation that joins all of FROM has all its paths. Offers the engine's, unless it can go further. */
void upper_rel_from_finished(PlannerInfo *root, RelOptInfo *rel);

void upper_rel_consider_grouping(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel,
                                 const GroupPathExtraData *extra);
void upper_rel_consider_distinct(PlannerInfo *root, RelOptInfo *input, RelOptInfo *rel);

/* Is its result the same in whatever order FROM yields its rows? */
bool query_ignores_order(PlannerInfo *root);

/* Does nothing but ORDER BY follow its grouping and DISTINCT? */
bool query_is_plain(const PlannerInfo *root);

/* The tree of a whole planned query, if it has one, and the expressions over it that the query yields. */
Tree *query_tree(PlannerInfo *root);
List *query_columns(const PlannerInfo *root);

#endif
