/* What the planner remembers about each RelOptInfo. */
#ifndef STRATA_PG_PLANNER_TREE_REL_STATE_H
#define STRATA_PG_PLANNER_TREE_REL_STATE_H

#include "pg/planner/tree/tree.h"

/* What has been found out about a clause of a join. */
typedef struct KnownClause {
    const RestrictInfo *info;
    bool is_condition; /* the engine can test it on each pair of rows */
    bool is_key;       /* the engine can compute both of its sides */
    double values;     /* of the key; 0 until estimated */
    struct KnownClause *next;
} KnownClause;

/* What has been found out about a whole query. */
typedef struct QueryMemo {
    struct QuerySteps *steps;
    bool has_tree;
    Tree *tree;
    bool has_params;
    Bitmapset *params;
    List *analyses; /* of a SubPlan: its Subquery for each number of outer rows */
} QueryMemo;

typedef struct RelState {
    const void *owner; /* tells it from another extension's use of fdw_private */
    Tree *tree;      /* the cheapest way for the engine to compute the relation, if it reads a strata table */
    Tree *feed;      /* the relation as PostgreSQL computes it, once it has been asked for */
    List *joins;     /* for the join of the whole query: every split of it that was considered */
    QueryMemo *memo; /* for a query's final relation */
    KnownClause *known_clauses; /* for a table: some of the clauses that join it */
    bool offered;
    bool has_path;
    PartitionScheme hidden_scheme;
} RelState;

/* The relation that joins all of a planned query's FROM, or NULL. */
RelOptInfo *query_from_rel(PlannerInfo *root);

/* NULL if nothing is remembered, or `rel` is NULL. */
RelState *rel_state(const RelOptInfo *rel);

/* Also NULL once an outer join has found that none of its rows matters. */
Tree *rel_tree(const RelOptInfo *rel);

/* For a relation that a foreign-data wrapper owns, the result is not kept. */
RelState *rel_state_ensure(RelOptInfo *rel);

/* What is put there must be allocated in the planner's own memory context, not the genetic search's. */
QueryMemo *query_memo(PlannerInfo *root);

/* The join search meets each clause many times, so one of its tables keeps this, where it can. */
KnownClause *known_clause(PlannerInfo *root, const RestrictInfo *info);

#endif
