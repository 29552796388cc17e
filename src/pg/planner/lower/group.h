/* Lowers grouping: aggregates and grouping sets. */
#ifndef STRATA_PG_PLANNER_LOWER_GROUP_H
#define STRATA_PG_PLANNER_LOWER_GROUP_H

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/lower/scope.h"

typedef struct GroupedAggregate {
    AggregateSplit split; /* an ordered aggregate has one part, which is its result */
    i32 columns[AGGREGATE_MAX_PARTS];
    const struct AggregateSource *source; /* NULL if it is combined from finer groups */
} GroupedAggregate;

/* One stage of groups. With grouping sets there is one for each set. */
typedef struct Grouping {
    const Tree *tree;
    List *keys;
    List *set;
    StageDraft *stage;
    GroupedAggregate *aggregates; /* as the tree lists them */
    ExprMap places;               /* of those in the list */
    bool combined;                /* from finer groups, so a count over none of them is NULL */
} Grouping;

List *lower_group(Lowering *lowering, const Tree *tree);

/* For a tree without grouping sets. */
Grouping *grouping_of_tree(Lowering *lowering, const Tree *tree);

/* The groups as a pipeline sees them at `input`. Where a left join finds none, aggregates are of no rows. */
Scope *scope_of_groups(const Grouping *grouping, i32 input);

/* The place of an aggregate in its tree's list, or NONE. */
int grouping_find(const Grouping *grouping, const Aggref *aggref);

/* A stand-in for a part of the aggregate at that place. */
Node *grouping_part(Lowering *lowering, const Grouping *grouping, int aggregate, int part);

#endif
