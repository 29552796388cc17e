/* Turns a logical tree into the engine's program. */
#ifndef STRATA_PG_PLANNER_LOWER_LOWER_H
#define STRATA_PG_PLANNER_LOWER_LOWER_H

#include "pg/planner/emit/query_plan.h"
#include "pg/planner/rewrite/ordering.h"

typedef struct Lowered {
    QueryPlan *plan; /* NULL if `obstacle` was in the way */
    const char *obstacle;
    List *feeds;      /* TREE_FEED nodes, in the order of the plan's children */
    List *init_plans; /* of the subqueries that the program computes or feeds on */
} Lowered;

/* The program yields `columns`. The backend finishes those that are aggregates. The last two arguments may be
 * NULL. */
Lowered *lower_query(Tree *tree, List *columns, const Ordering *ordering, Node *rows_read);

#endif
