/*
 * Splits a PostgreSQL aggregate into the engine's aggregates and an expression that finishes them.
 *
 * Parts combine over finer groups: COUNT by a SUM (NULL for no rows, where 0 is wanted), the others by
 * themselves. Bytes need their EXPR_COLLATE again, which aggregate_recombined adds.
 */
#ifndef STRATA_PG_PLANNER_AGGREGATE_AGGREGATE_H
#define STRATA_PG_PLANNER_AGGREGATE_AGGREGATE_H

#include "pg/planner/expr/translate.h"

#define AGGREGATE_MAX_PARTS 12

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

/* The aggregated value: NULL for rows that FILTER rejects, a literal for count(*). */
i32 aggregate_argument(Translator *translator, Aggref *aggref);

/* `argument` is aggregate_argument's result, or a column that holds it. False if it cannot be split. */
bool aggregate_split(ProgramBuilder *builder, Aggref *aggref, i32 argument, AggregateSplit *split);

/* The same in one step, for the rows that the translator reads. It also takes aggregates of two arguments. */
bool aggregate_split_rows(Translator *translator, Aggref *aggref, AggregateSplit *split);

/* The argument that combines `column`, a finer group's result for the part. */
i32 aggregate_recombined(ProgramBuilder *builder, const AggregatePart *part, i32 column);

/* The aggregate's value, given an expression for each part's result. NONE if only the backend can finish. */
i32 aggregate_finish(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts);

/*
 * Can PostgreSQL's running sum overflow? It then raises an error, even if nothing goes on to read the value.
 * aggregate_fits is the condition that declines the query in that case.
 */
bool aggregate_may_overflow(const Aggref *aggref);
i32 aggregate_fits(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts);

/* Can only the backend finish it? Then it can be a result, but no operand. */
bool aggregate_needs_backend(const Aggref *aggref);

/* Can only the program finish it? A float variance must be able to decline the query. */
bool aggregate_needs_program(const Aggref *aggref);

/* Finishes any other with PostgreSQL's own functions, so that no intermediate has to fit 128 bits. */
Expr *aggregate_finish_in_backend(const AggregateSplit *split, List *parts);

/* Is it one that the engine lacks? PostgreSQL then runs it, with its ORDER BY and DISTINCT, over lists. */
bool aggregate_is_foreign(const Aggref *aggref);

/* What those are lists of; never NIL. */
List *aggregate_listed_values(const Aggref *aggref);

/* Those, percentiles, mode, string_agg and array_agg. They come from sorted rows, and their parts do not
 * combine. */
bool aggregate_is_ordered(const Aggref *aggref);

/* Is its value only defined by the order in which its rows happen to come? */
bool aggregate_follows_input_order(const Aggref *aggref);

/* Is it array_agg, whose value is a result_list()? */
bool aggregate_is_array(Oid function);

/* Its arguments, without those that only its ORDER BY reads. */
List *aggregate_operands(const Aggref *aggref);

/* The fields of count(DISTINCT (a, b)), whose own argument is a literal; otherwise NIL. */
List *aggregate_row_fields(const Aggref *aggref);

/* `value`, or NULL for the rows that the aggregate's FILTER rejects. */
i32 aggregate_filtered(Translator *translator, const Aggref *aggref, i32 value);

/* The aggregate that a window function calls. */
Aggref *aggregate_of_window(const WindowFunc *function);

/* Is its argument a numeric quotient that has not been rounded, and so has over 18 digits? */
bool aggregate_reads_quotient(PlannerInfo *root, Aggref *aggref);

/* Is it min or max? */
bool aggregate_is_extreme(const Aggref *aggref);
AggregateKind aggregate_extreme_kind(const Aggref *aggref);

#endif
