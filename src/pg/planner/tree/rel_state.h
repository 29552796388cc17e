/* What the planner remembers about each RelOptInfo. */
#ifndef STRATA_PLANNER_REL_STATE_H
#define STRATA_PLANNER_REL_STATE_H

#include "pg/planner/tree/tree.h"

/* What has been found out about a clause of a join. */
typedef struct KnownClause {
    const RestrictInfo *info;
    bool is_condition; /* the engine can test it on each pair of rows */
    bool is_key;       /* the engine can compute both of its sides */
    double values;     /* of the key; 0 until estimated */
    struct KnownClause *next;
} KnownClause;

typedef struct RelState {
    const void *owner; /* tells it from another extension's use of fdw_private */
    Tree *tree;     /* the cheapest way for the engine to compute the relation, if it reads a strata table */
    Tree *feed;     /* the relation as PostgreSQL computes it, once it has been asked for */
    Tree *grouped;  /* the query's grouping or DISTINCT over this relation, if the engine can do that too */
    Tree *partial;  /* failing that, a finer grouping from which PostgreSQL can finish */
    List *joins;    /* for the join of the whole query: every split of it that was considered */
    List *analyses; /* for the final relation of a SubPlan: its Subquery for each number of outer rows */
    KnownClause *known_clauses; /* for a table: some of the clauses that join it */
    bool offered;
    bool has_path;
    PartitionScheme hidden_scheme;
} RelState;

/* The relation that joins all of a planned query's FROM, or NULL. */
RelOptInfo *query_from_rel(PlannerInfo *root);

/* NULL if nothing is remembered, or `rel` is NULL. */
RelState *rel_state(const RelOptInfo *rel);
Tree *rel_tree(const RelOptInfo *rel);

/* For a relation that a foreign-data wrapper owns, the result is not kept. */
RelState *rel_state_ensure(RelOptInfo *rel);

/* The join search meets each clause many times, so one of its tables keeps this, where it can. */
KnownClause *known_clause(PlannerInfo *root, const RestrictInfo *info);

#endif
