/* Finds a number by a PostgreSQL expression, where searching a list of thousands would take
 * quadratic time. */
#ifndef STRATA_PG_PLANNER_BASE_EXPR_MAP_H
#define STRATA_PG_PLANNER_BASE_EXPR_MAP_H

#include "nodes/pg_list.h"

/* Starts as zero. Keys compare by equal(), and are not copied. */
typedef struct ExprMap {
    struct expr_table_hash *table;
    bool by_address; /* keys are equal only if they are one node */
} ExprMap;

/* The expression's number, or NULL. It stays valid until the next addition. */
const int *expr_map_find(const ExprMap *map, const Node *expr);

/* Returns the expression's number, which is `number` unless it has one already. */
int expr_map_add(ExprMap *map, const Node *expr, int number);

/* The first of each set of equal expressions, in order. */
List *exprs_distinct(const List *exprs);

#endif
