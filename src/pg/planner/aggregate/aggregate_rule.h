/* What splitting an aggregate and finishing it agree on. */
#ifndef STRATA_PLANNER_EXPR_AGGREGATE_RULE_H
#define STRATA_PLANNER_EXPR_AGGREGATE_RULE_H

#include "pg/planner/aggregate/aggregate.h"

typedef enum AggregateFamily {
    FAMILY_COUNT,
    FAMILY_SUM,
    FAMILY_AVG,
    FAMILY_MIN,
    FAMILY_MAX,
    FAMILY_SPREAD, /* variance and standard deviation */
    FAMILY_PERCENTILE,
} AggregateFamily;

typedef struct AggregateRule {
    const char *name;
    AggregateFamily family;
    bool sample;
    bool root;
    bool continuous;
    bool bounds; /* it gives a range */
} AggregateRule;

/* The parts of an average (two), an exact spread (three) and a float spread (all). */
typedef enum MomentPart {
    MOMENT_COUNT,
    MOMENT_SUM,
    MOMENT_SQUARES,
    MOMENT_MIN,
    MOMENT_MAX,
} MomentPart;

/* NULL if the aggregate is not supported. */
const AggregateRule *aggregate_rule(const Aggref *aggref);

void add_part(AggregateSplit *split, AggregateKind kind, i32 argument, Oid type);
bool is_unrounded_quotient(const ProgramBuilder *builder, i32 value);

/* The float `value` as float8, declining the query where PostgreSQL's avg might overflow. */
i32 squarable(ProgramBuilder *builder, i32 value);

#endif
