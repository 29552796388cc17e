/* Computes an aggregate's value from its parts, in the program or in the backend. */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/expr/internal.h"

/* A float variance is declined if cancellation leaves less than this share of its sum of squares. */
#define MIN_SURVIVING_SHARE 1e-6

/* With these digits beyond twice the scale, rounding a square root again cannot change it. */
#define ROOT_GUARD_DIGITS 60

static i32 spread_denominator(ProgramBuilder *builder, const AggregateRule *rule, i32 count)
{
    return emit_binary(builder, EXPR_MUL, count,
                       rule->sample ? emit_with(builder, EXPR_SUB, count, 1) : count);
}

static i32 finish_spread(ProgramBuilder *builder, const AggregateRule *rule, const i32 *parts)
{
    ValueType type = emitted_type(builder, parts[MOMENT_SUM]);
    i32 count = parts[MOMENT_COUNT];
    i32 squares = emit_binary(builder, EXPR_MUL, emit_convert(builder, count, type), parts[MOMENT_SQUARES]);
    i32 numerator = emit_binary(builder, EXPR_SUB, squares,
                                emit_binary(builder, EXPR_MUL, parts[MOMENT_SUM], parts[MOMENT_SUM]));
    i32 variance = emit_binary(builder, EXPR_DIV, numerator,
                               emit_convert(builder, spread_denominator(builder, rule, count), type));
    if (type == TYPE_EXACT)
        variance =
            emit_if(builder, emit_with(builder, EXPR_LE, numerator, 0), emit_integer(builder, 0), variance);
    else {
        i32 least = emit_binary(builder, EXPR_MUL, squares, emit_float(builder, MIN_SURVIVING_SHARE));
        /* Equal values give 0, or NaN if they are infinite. */
        i32 flat = emit_unary(builder, EXPR_ABS,
                              emit_binary(builder, EXPR_SUB, parts[MOMENT_MAX], parts[MOMENT_MIN]));
        variance = emit_if(
            builder, emit_binary(builder, EXPR_EQ, parts[MOMENT_MIN], parts[MOMENT_MAX]), flat,
            emit_binary(builder, EXPR_REQUIRE, emit_binary(builder, EXPR_GE, numerator, least), variance));
    }
    return emit_null_if(builder, emit_with(builder, EXPR_LE, count, rule->sample),
                        rule->root ? emit_unary(builder, EXPR_SQRT, variance) : variance);
}

/* A float average starts from +0, unlike a sum. */
static i32 finish_average(ProgramBuilder *builder, const i32 *parts)
{
    i32 sum = parts[MOMENT_SUM];
    ValueType type = emitted_type(builder, sum);
    if (type != TYPE_EXACT)
        sum = emit_binary(builder, EXPR_ADD, sum, emit_float(builder, 0));
    return emit_binary(builder, EXPR_DIV, sum, emit_convert(builder, parts[MOMENT_COUNT], type));
}

bool aggregate_needs_backend(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    return rule &&
           (rule->bounds || aggref->aggtype == INTERVALOID || (aggref->aggtype == NUMERICOID && rule->root) ||
            (rule->family == FAMILY_PERCENTILE && type_is_array(aggref->aggtype)));
}

i32 aggregate_finish(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts)
{
    const AggregateRule *rule = aggregate_rule(split->aggref);
    Oid type = split->aggref->aggtype;
    if (aggregate_needs_backend(split->aggref))
        return builder_refuse(builder, "this %s can only be a result", rule->name);
    if (rule->family == FAMILY_AVG)
        return finish_average(builder, parts);
    if (rule->family == FAMILY_SPREAD)
        return finish_spread(builder, rule, parts);
    return rule->family == FAMILY_SUM && type == INT8OID ? emit_fit(builder, parts[0], 64) : parts[0];
}

static Node *root_at_same_scale(Node *value)
{
    Node *scale = CALL(F_SCALE, value);
    Node *wide_scale = CALL(F_INT4PL, CALL(F_INT4MUL, scale, make_int4(2)), make_int4(ROOT_GUARD_DIGITS));
    return CALL(F_ROUND_NUMERIC_INT4, CALL(F_SQRT_NUMERIC, CALL(F_ROUND_NUMERIC_INT4, value, wide_scale)),
                scale);
}

static Node *numeric_spread(const AggregateRule *rule, List *parts)
{
    Node *count = CALL(F_NUMERIC_INT8, list_nth(parts, MOMENT_COUNT));
    Node *sum = list_nth(parts, MOMENT_SUM);
    Node *zero = make_decimal(0, 0);
    Node *freedom = rule->sample ? CALL(F_NUMERIC_SUB, count, make_decimal(1, 0)) : count;
    Node *numerator = CALL(F_NUMERIC_SUB, CALL(F_NUMERIC_MUL, count, list_nth(parts, MOMENT_SQUARES)),
                           CALL(F_NUMERIC_MUL, sum, sum));
    Node *variance = CALL(F_NUMERIC_DIV, numerator, CALL(F_NUMERIC_MUL, count, freedom));
    Node *spread = make_if(CALL(F_NUMERIC_LE, numerator, zero), zero,
                           rule->root ? root_at_same_scale(variance) : variance);
    return make_if(CALL(F_NUMERIC_GT, freedom, zero), spread, NULL);
}

/* Seconds are a float8, which holds an hour's microseconds exactly. */
static Node *interval_from(Node *days, Node *time)
{
    Node *zero = make_int4(0);
    Node *hours = CALL(F_INT4_INT8, CALL(F_INT8DIV, time, make_int8(USECS_PER_HOUR)));
    Node *seconds = CALL(F_FLOAT8DIV, CALL(F_FLOAT8_INT8, CALL(F_INT8MOD, time, make_int8(USECS_PER_HOUR))),
                         make_float8(USECS_PER_SEC));
    return CALL(F_MAKE_INTERVAL, zero, zero, zero, CALL(F_INT4_INT8, days), hours, zero, seconds);
}

static Node *interval_result(const AggregateRule *rule, List *parts)
{
    Node *first = linitial(parts);
    if (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX)
        return interval_from(CALL(F_INT8DIV, first, make_int8(USECS_PER_DAY)),
                             CALL(F_INT8MOD, first, make_int8(USECS_PER_DAY)));
    Node *sum = interval_from(first, lsecond(parts));
    return rule->family == FAMILY_SUM ? sum : CALL(F_INTERVAL_DIV, sum, CALL(F_FLOAT8_INT8, lthird(parts)));
}

static Node *average(Oid type, List *parts)
{
    Node *sum = list_nth(parts, MOMENT_SUM);
    Node *count = list_nth(parts, MOMENT_COUNT);
    if (type == FLOAT8OID)
        return CALL(F_FLOAT8DIV, CALL(F_FLOAT8PL, sum, make_float8(0)), CALL(F_FLOAT8_INT8, count));
    return CALL(F_NUMERIC_DIV, sum, CALL(F_NUMERIC_INT8, count));
}

bool aggregate_needs_program(const Aggref *aggref)
{
    return aggref->aggtype == FLOAT8OID && aggregate_rule(aggref)->family == FAMILY_SPREAD;
}

Expr *aggregate_finish_in_backend(const AggregateSplit *split, List *parts)
{
    const AggregateRule *rule = aggregate_rule(split->aggref);
    Oid type = split->aggref->aggtype;
    if (rule->bounds)
        return bounds_finish(rule->family, parts);
    if (type == INTERVALOID)
        return (Expr *)interval_result(rule, parts);
    if (rule->family == FAMILY_AVG)
        return (Expr *)average(type, parts);
    if (rule->family == FAMILY_SPREAD)
        return (Expr *)numeric_spread(rule, parts);
    return linitial(parts);
}
