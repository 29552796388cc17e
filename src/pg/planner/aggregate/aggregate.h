/*
 * Splits a PostgreSQL aggregate into the engine's aggregates and an expression that finishes them.
 *
 * Parts combine over finer groups: COUNT by a SUM (NULL for no rows, where 0 is wanted), the others by
 * themselves. Bytes need their EXPR_COLLATE again, which aggregate_recombined adds.
 */
#ifndef STRATA_PLANNER_EXPR_AGGREGATE_H
#define STRATA_PLANNER_EXPR_AGGREGATE_H

#include "pg/planner/expr/translate.h"

#define AGGREGATE_MAX_PARTS 8

typedef struct AggregatePart {
    AggregateKind kind;
    i32 argument; /* equal (kind, argument) pairs of several aggregates need computing only once */
    Oid type;     /* to fetch the part as, for aggregate_finish_in_backend */
} AggregatePart;

typedef struct AggregateSplit {
    Aggref *aggref;
    int count;
    AggregatePart parts[AGGREGATE_MAX_PARTS];
} AggregateSplit;

/*
 * NULL if the aggregate can be split, otherwise why not. DISTINCT is the caller's to apply, between
 * aggregate_argument and aggregate_split; here it is only checked that the argument can be a group key.
 */
const char *aggregate_obstacle(PlannerInfo *root, Aggref *aggref);

/* The aggregated value: NULL for rows that FILTER rejects, a literal for count(*). Percentiles have one too.
 */
i32 aggregate_argument(Translator *translator, Aggref *aggref);

/* `argument` is aggregate_argument's result, or a column that holds it. False if it cannot be split. */
bool aggregate_split(ProgramBuilder *builder, Aggref *aggref, i32 argument, AggregateSplit *split);

/* The argument that combines `column`, a finer group's result for the part. */
i32 aggregate_recombined(ProgramBuilder *builder, const AggregatePart *part, i32 column);

/* The aggregate's value, given an expression for each part's result. NONE if only the backend can finish. */
i32 aggregate_finish(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts);

/* Can only the backend finish it? Then it can be a result, but no operand. */
bool aggregate_needs_backend(const Aggref *aggref);

/* Can only the program finish it? A float variance must be able to decline the query. */
bool aggregate_needs_program(const Aggref *aggref);

/* Finishes any other with PostgreSQL's own functions, so that no intermediate has to fit 128 bits. */
Expr *aggregate_finish_in_backend(const AggregateSplit *split, List *parts);

/*
 * For STAGE_PERCENTILES. False unless this is percentile_cont or percentile_disc, ascending, of one
 * fraction that is a parameter. Sets the pair that the stage lists; the stage's column is the result.
 */
bool aggregate_percentile(Translator *translator, Aggref *aggref, i32 *fraction_param, i32 *continuous);

#endif
