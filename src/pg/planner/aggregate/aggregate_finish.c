/* Computes an aggregate's value from its parts, in the program or in the backend. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/expr/internal.h"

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
    return rule && (rule->bounds || (rule->family == FAMILY_PERCENTILE &&
                                     exprType(linitial(aggref->aggdirectargs)) != FLOAT8OID));
}

static i32 finish_by_lookup(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts)
{
    List *arguments = NIL, *operands = NIL;
    for (int i = 0; i < split->count; i++) {
        arguments = lappend(arguments, lookup_argument(i, split->parts[i].type, -1, InvalidOid));
        operands = lappend_int(operands, parts[i]);
    }
    return emit_lookup(builder, (Node *)aggregate_finish_in_backend(split, arguments), operands);
}

static bool is_interval_of_parts(const AggregateSplit *split)
{
    return split->aggref->aggtype == INTERVALOID && split->parts[0].type != INTERVALOID;
}

i32 aggregate_finish(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts)
{
    const AggregateRule *rule = aggregate_rule(split->aggref);
    Oid type = split->aggref->aggtype;
    if (aggregate_needs_backend(split->aggref))
        return builder_refuse(builder, "this %s can only be a result", rule->name);
    if (rule->family >= FAMILY_ARRAY)
        return foreign_finish(builder, split->aggref, parts, split->count);
    if (is_interval_of_parts(split))
        return finish_by_lookup(builder, split, parts);
    if (rule->family == FAMILY_PAIRED)
        return paired_finish(builder, split->aggref, parts);
    if (rule->family == FAMILY_AVG || rule->family == FAMILY_SPREAD) {
        i32 value =
            rule->family == FAMILY_AVG ? finish_average(builder, parts) : finish_spread(builder, rule, parts);
        return type == NUMERICOID
                   ? emit_binary(builder, EXPR_OR_ELSE, value, finish_by_lookup(builder, split, parts))
                   : value;
    }
    return rule->family == FAMILY_SUM && type == INT8OID ? emit_fit(builder, parts[0], 64) : parts[0];
}

/* A float average refuses large addends instead. */
bool aggregate_may_overflow(const Aggref *aggref)
{
    AggregateFamily family = aggregate_rule(aggref)->family;
    if (aggref->aggtype == INTERVALOID)
        return family == FAMILY_SUM || family == FAMILY_AVG;
    return family == FAMILY_SUM && (aggref->aggtype == FLOAT4OID || aggref->aggtype == FLOAT8OID);
}

i32 aggregate_fits(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts)
{
    static const int interval_bits[] = {32, 32, 64};
    if (!is_interval_of_parts(split))
        return emit_binary(builder, EXPR_GE, parts[0], parts[0]);

    i32 fits = emit_bool(builder, true);
    for (Size i = 0; i < lengthof(interval_bits); i++)
        fits = emit_binary(
            builder, EXPR_AND, fits,
            emit_binary(builder, EXPR_GE, emit_fit(builder, parts[i], interval_bits[i]), parts[i]));
    return fits;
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

static Node *times_unit(Interval unit, Node *count)
{
    Interval *copy = memcpy(palloc(sizeof unit), &unit, sizeof unit);
    Node *constant =
        (Node *)makeConst(INTERVALOID, -1, InvalidOid, sizeof unit, IntervalPGetDatum(copy), false, false);
    return CALL(F_INTERVAL_MUL, constant, CALL(F_FLOAT8_NUMERIC, count));
}

/* An overflow raises the error that a sum does. Time comes in halves, since a factor is a float8. */
static Node *interval_from(Node *months, Node *days, Node *time)
{
    const int64 half = INT64CONST(1) << 32;
    Node *high = times_unit((Interval){.time = half}, CALL(F_DIV, time, make_decimal(half, 0)));
    Node *low = times_unit((Interval){.time = 1}, CALL(F_NUMERIC_MOD, time, make_decimal(half, 0)));
    Node *dates = CALL(F_INTERVAL_PL, times_unit((Interval){.month = 1}, months),
                       times_unit((Interval){.day = 1}, days));
    return CALL(F_INTERVAL_PL, dates, CALL(F_INTERVAL_PL, high, low));
}

static Node *interval_result(const AggregateRule *rule, List *parts)
{
    Node *first = linitial(parts), *day = make_decimal(USECS_PER_DAY, 0);
    if (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX)
        return interval_from(make_decimal(0, 0), CALL(F_DIV, first, day), CALL(F_NUMERIC_MOD, first, day));
    Node *sum = interval_from(first, lsecond(parts), lthird(parts));
    return rule->family == FAMILY_SUM ? sum : CALL(F_INTERVAL_DIV, sum, CALL(F_FLOAT8_INT8, lfourth(parts)));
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
    AggregateFamily family = aggregate_rule(aggref)->family;
    return family == FAMILY_PAIRED || (aggref->aggtype == FLOAT8OID && family == FAMILY_SPREAD);
}

Expr *aggregate_finish_in_backend(const AggregateSplit *split, List *parts)
{
    const AggregateRule *rule = aggregate_rule(split->aggref);
    Oid type = split->aggref->aggtype;
    if (rule->bounds)
        return bounds_finish(rule->family, parts);
    if (is_interval_of_parts(split))
        return (Expr *)interval_result(rule, parts);
    if (rule->family == FAMILY_AVG)
        return (Expr *)average(type, parts);
    if (rule->family == FAMILY_SPREAD)
        return (Expr *)numeric_spread(rule, parts);
    return linitial(parts);
}
