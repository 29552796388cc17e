/* ORDER BY, LIMIT, OFFSET and DISTINCT ON as nodes of a tree, for rows that stay in the engine. */
#ifndef STRATA_PG_PLANNER_REWRITE_LIMITS_H
#define STRATA_PG_PLANNER_REWRITE_LIMITS_H

#include "pg/planner/tree/tree.h"

/* Each is NULL if the engine cannot do all of it. */

/* The query's ORDER BY, and its LIMIT and OFFSET. */
Tree *limits_sorted_tree(Tree *input);

Tree *limits_distinct_on_tree(Tree *input);

#endif
