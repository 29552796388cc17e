/* The SQL functions that finish bounds: from PostgreSQL's own aggregate states, or from the
 * engine's parts. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/rangetypes.h"

#include "pg/executor/client/compat.h"

/* Covers, with room to spare, the 15 digits of a float cast to numeric and the 16 of a numeric quotient. */
#define CONVERSION_ERROR 1e-13

/* The arguments of strata.finish_sum_bounds (four) and strata.finish_avg_bounds (all). */
enum {
    ARG_COUNT,
    ARG_LOW,
    ARG_HIGH,
    ARG_FLOAT_SIZE,
    ARG_CERTAIN_COUNT,
    ARG_LEAST_DOUBTFUL,
    ARG_GREATEST_DOUBTFUL,
};

static Datum closed_range(FunctionCallInfo fcinfo, Datum low, Datum high)
{
    RangeBound lower = {.val = low, .inclusive = true, .lower = true};
    RangeBound upper = {.val = high, .inclusive = true};
    return RangeTypePGetDatum(range_between(range_get_typcache(fcinfo, NUMRANGEOID), &lower, &upper));
}

/* Calls the final function of one of PostgreSQL's aggregates, which may return NULL. */
static Datum exact_range(FunctionCallInfo fcinfo, PGFunction finish)
{
    Datum value = finish(fcinfo);
    return fcinfo->isnull ? value : closed_range(fcinfo, value, value);
}

#define EXACT_RANGE_OF(finish)                                                                               \
    PG_FUNCTION_INFO_V1(strata_##finish##_range);                                                            \
    Datum strata_##finish##_range(PG_FUNCTION_ARGS)                                                          \
    {                                                                                                        \
        return exact_range(fcinfo, finish);                                                                  \
    }

EXACT_RANGE_OF(numeric_sum)
EXACT_RANGE_OF(numeric_avg)
EXACT_RANGE_OF(numeric_poly_sum)
EXACT_RANGE_OF(numeric_poly_avg)

static Datum whole(int64 value)
{
    return NumericGetDatum(int64_to_numeric(value));
}

static Datum numeric_or_zero(FunctionCallInfo fcinfo, int argument)
{
    if (PG_ARGISNULL(argument))
        return whole(0);
    if (numeric_is_nan(PG_GETARG_NUMERIC(argument)) || numeric_is_inf(PG_GETARG_NUMERIC(argument)))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the parts of bounds must be finite"));
    return PG_GETARG_DATUM(argument);
}

static int64 count_argument(FunctionCallInfo fcinfo, int argument)
{
    return PG_ARGISNULL(argument) ? 0 : PG_GETARG_INT64(argument);
}

static Datum apply(PGFunction operator, Datum a, Datum b)
{
    return DirectFunctionCall2(operator, a, b);
}

static Datum from_float(double value)
{
    return DirectFunctionCall1(float8_numeric, Float8GetDatum(value));
}

/* Moves `end` outwards by at least `error`, and drops the digits that this leaves without meaning. */
static Datum widen(Datum end, Datum error, bool upwards)
{
    if (DatumGetBool(apply(numeric_le, error, whole(0))))
        return end;
    Datum exponent = DirectFunctionCall1(numeric_ceil, apply(numeric_log, whole(10), error));
    Datum digits = Int32GetDatum(-DatumGetInt32(DirectFunctionCall1(numeric_int4, exponent)));
    Datum margin = apply(numeric_round, apply(numeric_mul, error, whole(20)), digits);
    return apply(upwards ? numeric_add : numeric_sub, apply(numeric_round, end, digits), margin);
}

/* For each float added up: how far our sum and PostgreSQL's, in whatever orders, can differ. */
static Datum float_error(FunctionCallInfo fcinfo)
{
    if (PG_ARGISNULL(ARG_FLOAT_SIZE) || PG_GETARG_FLOAT8(ARG_FLOAT_SIZE) == 0)
        return whole(0);
    double share = 2 * DBL_EPSILON * (double)count_argument(fcinfo, ARG_COUNT) + CONVERSION_ERROR;
    return from_float(Max(PG_GETARG_FLOAT8(ARG_FLOAT_SIZE) * share, DBL_MIN));
}

PG_FUNCTION_INFO_V1(strata_finish_sum_bounds);
Datum strata_finish_sum_bounds(PG_FUNCTION_ARGS)
{
    Datum error = apply(numeric_mul, float_error(fcinfo), whole(count_argument(fcinfo, ARG_COUNT)));
    return closed_range(fcinfo, widen(numeric_or_zero(fcinfo, ARG_LOW), error, false),
                        widen(numeric_or_zero(fcinfo, ARG_HIGH), error, true));
}

/* Each doubtful row moves the average towards its own value, so the furthest is with none of them or all. */
static Datum furthest_average(FunctionCallInfo fcinfo, bool greatest)
{
    int64 count = count_argument(fcinfo, ARG_COUNT), certain = count_argument(fcinfo, ARG_CERTAIN_COUNT);
    Datum sum = numeric_or_zero(fcinfo, greatest ? ARG_HIGH : ARG_LOW);
    Datum doubtful = numeric_or_zero(fcinfo, greatest ? ARG_GREATEST_DOUBTFUL : ARG_LEAST_DOUBTFUL);
    if (certain == 0)
        return doubtful;
    Datum total = apply(numeric_add, sum, apply(numeric_mul, doubtful, whole(count - certain)));
    return apply(greatest ? numeric_larger : numeric_smaller, apply(numeric_div, sum, whole(certain)),
                 apply(numeric_div, total, whole(count)));
}

/* Is `average` what PostgreSQL computes? Its sum may show fewer decimals, which must not have mattered. */
static bool is_exact_average(FunctionCallInfo fcinfo, Datum average)
{
    Datum sum = numeric_or_zero(fcinfo, ARG_LOW);
    return PG_ARGISNULL(ARG_FLOAT_SIZE) &&
           count_argument(fcinfo, ARG_COUNT) == count_argument(fcinfo, ARG_CERTAIN_COUNT) &&
           DatumGetBool(apply(numeric_eq, sum, numeric_or_zero(fcinfo, ARG_HIGH))) &&
           DatumGetInt32(DirectFunctionCall1(numeric_scale, average)) >
               DatumGetInt32(DirectFunctionCall1(numeric_scale, sum));
}

static Datum larger_size(Datum a, Datum b)
{
    return apply(numeric_larger, DirectFunctionCall1(numeric_abs, a), DirectFunctionCall1(numeric_abs, b));
}

PG_FUNCTION_INFO_V1(strata_finish_avg_bounds);
Datum strata_finish_avg_bounds(PG_FUNCTION_ARGS)
{
    Datum low = furthest_average(fcinfo, false), high = furthest_average(fcinfo, true);
    if (is_exact_average(fcinfo, low))
        return closed_range(fcinfo, low, low);
    Datum size =
        larger_size(larger_size(low, high), larger_size(numeric_or_zero(fcinfo, ARG_LEAST_DOUBTFUL),
                                                        numeric_or_zero(fcinfo, ARG_GREATEST_DOUBTFUL)));
    Datum error =
        apply(numeric_add, float_error(fcinfo), apply(numeric_mul, size, from_float(CONVERSION_ERROR)));
    return closed_range(fcinfo, widen(low, error, false), widen(high, error, true));
}
