/* What splitting an aggregate and finishing it agree on. */
#ifndef STRATA_PG_PLANNER_AGGREGATE_AGGREGATE_RULE_H
#define STRATA_PG_PLANNER_AGGREGATE_AGGREGATE_RULE_H

#include "pg/planner/aggregate/aggregate.h"

typedef enum AggregateFamily {
    FAMILY_COUNT,
    FAMILY_SUM,
    FAMILY_AVG,
    FAMILY_MIN,
    FAMILY_MAX,
    FAMILY_BIT_AND,
    FAMILY_BIT_OR,
    FAMILY_BIT_XOR,
    FAMILY_SPREAD,     /* variance and standard deviation */
    FAMILY_PAIRED,     /* correlation, covariance and regression */
    FAMILY_PERCENTILE, /* this and the rest read their values in order */
    FAMILY_MODE,
    FAMILY_STRING,
    FAMILY_ARRAY,
    FAMILY_FOREIGN, /* PostgreSQL runs it over each group's values */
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

static inline bool rule_is_ordered(const AggregateRule *rule)
{
    return rule->family >= FAMILY_PERCENTILE;
}

/* NULL if the aggregate is not supported. */
const AggregateRule *aggregate_rule(const Aggref *aggref);

void add_part(AggregateSplit *split, AggregateKind kind, i32 argument, Oid type);
bool is_unrounded_quotient(const ProgramBuilder *builder, i32 value);

/* The float `value` as float8, declining the query where PostgreSQL's avg might overflow. */
i32 squarable(ProgramBuilder *builder, i32 value);

/* paired.c */

const AggregateRule *paired_rule(const Aggref *aggref);
bool paired_split(Translator *translator, Aggref *aggref, AggregateSplit *split);
i32 paired_finish(ProgramBuilder *builder, const Aggref *aggref, const i32 *parts);

/* A float variance or covariance is declined if cancellation leaves less than this share of its sum of
 * squares. */
#define MIN_SURVIVING_SHARE 1e-6

/* foreign.c */

const AggregateRule *foreign_rule(const Aggref *aggref);

/* The value of a foreign aggregate or of array_agg, given its lists. */
i32 foreign_finish(ProgramBuilder *builder, const Aggref *aggref, const i32 *lists, int count);

#endif
