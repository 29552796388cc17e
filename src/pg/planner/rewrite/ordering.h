/* The order in which a query's next step wants its rows, and how many of them it reads. */
#ifndef STRATA_PLANNER_ORDERING_H
#define STRATA_PLANNER_ORDERING_H

#include "pg/planner/tree/tree.h"

typedef struct Ordering {
    List *clauses; /* SortGroupClauses: as many of the wanted ones as the engine can sort by */
    List *exprs;   /* that they sort */
    List *pathkeys;
    bool optional; /* the next step may prefer to hash */

    /* If set, only this many rows are read of those that are equal in the first `partition_keys` keys. */
    Node *count;
    double estimated_count;
    int partition_keys;
    bool with_ties;
} Ordering;

/* Each is NULL if no order is wanted, or the engine cannot give even its first key. */

/* For the rows that GROUP BY reads, where PostgreSQL does the grouping. */
Ordering *ordering_for_grouping(PlannerInfo *root);

/* For the rows that window functions, DISTINCT or ORDER BY read, whichever comes first. */
Ordering *ordering_after_grouping(PlannerInfo *root);

/* For the rows that ORDER BY reads. */
Ordering *ordering_for_result(PlannerInfo *root);

/* How many of the tree's rows are left. */
double ordering_rows(const Ordering *ordering, const Tree *tree);

/* PostgreSQL's way from `path` to the same rows in the same order. Its target gains the sorted expressions.
 */
Path *ordering_path(PlannerInfo *root, const Ordering *ordering, Path *path);

#endif
