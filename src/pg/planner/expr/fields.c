/* extract, which gives a numeric, and date_part, which gives a float8. */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "pg/planner/expr/calendar.h"

#define UNIX_EPOCH_DAYS (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE)
#define SECONDS_PER_MONTH (DAYS_PER_MONTH * SECS_PER_DAY)

int unit_of(Node *name)
{
    Datum datum;
    int unit;
    if (!constant_datum(name, &datum))
        return NONE;
    char *spelled = TextDatumGetCString(datum);
    char *lower = downcase_truncate_identifier(spelled, (int)strlen(spelled), false);
    int type = DecodeUnits(0, lower, &unit);
    if (type == UNKNOWN_FIELD)
        type = DecodeSpecial(0, lower, &unit);
    return type == UNITS || (type == RESERV && unit == DTK_EPOCH) ? unit : NONE;
}

/* value / 10^digits, as a numeric of that scale or as a float8. */
static i32 shift_point(ProgramBuilder *builder, i32 value, int digits, bool as_float)
{
    if (as_float)
        return emit_binary(builder, EXPR_DIV, emit_convert(builder, value, TYPE_FLOAT8),
                           emit_float(builder, digits == 3 ? 1e3 : 1e6));
    return emit_binary(builder, EXPR_MUL, value, emit_param(builder, make_decimal(1, digits)));
}

/* Seconds (6 digits) or milliseconds (3). As a float8, whole seconds and their fraction are added apart. */
static i32 seconds_field(ProgramBuilder *builder, i32 microseconds, int digits, bool as_float)
{
    if (!as_float)
        return shift_point(builder, microseconds, digits, false);
    i32 whole = emit_with(builder, EXPR_MUL, emit_with(builder, EXPR_QUOTIENT, microseconds, USECS_PER_SEC),
                          digits == 3 ? 1000 : 1);
    return emit_binary(
        builder, EXPR_ADD, emit_convert(builder, whole, TYPE_FLOAT8),
        shift_point(builder, emit_with(builder, EXPR_MOD, microseconds, USECS_PER_SEC), digits, true));
}

/* Of a time of day, or of an interval's time, which may be negative. */
static i32 time_field(ProgramBuilder *builder, i32 time, int unit, bool as_float)
{
    i32 in_minute = emit_with(builder, EXPR_MOD, time, USECS_PER_MINUTE);
    switch (unit) {
    case DTK_HOUR:
        return emit_with(builder, EXPR_QUOTIENT, time, USECS_PER_HOUR);
    case DTK_MINUTE:
        return emit_with(builder, EXPR_MOD, emit_with(builder, EXPR_QUOTIENT, time, USECS_PER_MINUTE),
                         MINS_PER_HOUR);
    case DTK_SECOND:
        return seconds_field(builder, in_minute, 6, as_float);
    case DTK_MILLISEC:
        return seconds_field(builder, in_minute, 3, as_float);
    case DTK_MICROSEC:
        return in_minute;
    default:
        return NONE;
    }
}

/* There is no year 0. */
static i32 historical_year(ProgramBuilder *builder, i32 day)
{
    i32 year = emit_unary(builder, EXPR_YEAR, day);
    return emit_if(builder, emit_with(builder, EXPR_LE, year, 0), emit_with(builder, EXPR_SUB, year, 1),
                   year);
}

static i32 days_into_year(ProgramBuilder *builder, i32 day)
{
    return emit_binary(builder, EXPR_SUB, day,
                       calendar_year_start(builder, emit_unary(builder, EXPR_YEAR, day)));
}

/* Which run of `size` holds `value`, where both count from 1. */
static i32 ordinal_of_run(ProgramBuilder *builder, i32 value, int size)
{
    return emit_with(builder, EXPR_FLOOR_DIV, emit_with(builder, EXPR_ADD, value, size - 1), size);
}

/* An ISO week belongs to the year of its Thursday. */
static i32 day_field(ProgramBuilder *builder, i32 day, int unit)
{
    i32 thursday = emit_with(builder, EXPR_ADD, calendar_week_start(builder, day), 3);
    i32 common_era_year = emit_within(builder, emit_unary(builder, EXPR_YEAR, day), 1, PG_INT32_MAX);
    switch (unit) {
    case DTK_DAY:
        return emit_unary(builder, EXPR_DAY, day);
    case DTK_MONTH:
        return emit_unary(builder, EXPR_MONTH, day);
    case DTK_QUARTER:
        return ordinal_of_run(builder, emit_unary(builder, EXPR_MONTH, day), 3);
    case DTK_YEAR:
        return historical_year(builder, day);
    case DTK_DECADE:
        return emit_with(builder, EXPR_FLOOR_DIV, common_era_year, 10);
    case DTK_CENTURY:
        return ordinal_of_run(builder, common_era_year, 100);
    case DTK_MILLENNIUM:
        return ordinal_of_run(builder, common_era_year, 1000);
    case DTK_DOW:
        return emit_floor_mod(builder, emit_with(builder, EXPR_ADD, day, 6), 7);
    case DTK_ISODOW:
        return emit_with(builder, EXPR_ADD, emit_floor_mod(builder, emit_with(builder, EXPR_ADD, day, 5), 7),
                         1);
    case DTK_DOY:
        return emit_with(builder, EXPR_ADD, days_into_year(builder, day), 1);
    case DTK_WEEK:
        return ordinal_of_run(builder, emit_with(builder, EXPR_ADD, days_into_year(builder, thursday), 1), 7);
    case DTK_ISOYEAR:
        return historical_year(builder, thursday);
    default:
        return NONE;
    }
}

static i32 date_field(ProgramBuilder *builder, i32 day, int unit)
{
    if (unit == DTK_EPOCH)
        return emit_with(builder, EXPR_MUL, emit_with(builder, EXPR_SUB, day, UNIX_EPOCH_DAYS), SECS_PER_DAY);
    return day_field(builder, day, unit);
}

static i32 timestamp_field(ProgramBuilder *builder, i32 moment, TypeKind kind, int unit, bool as_float)
{
    if (unit == DTK_EPOCH) {
        i32 since_epoch = emit_with(builder, EXPR_SUB, moment, UNIX_EPOCH_DAYS * USECS_PER_DAY);
        return shift_point(builder, emit_within(builder, since_epoch, I64_MIN, I64_MAX - 1), 6, as_float);
    }
    i32 local = kind == KIND_TIMESTAMPTZ ? zone_to_local(builder, moment, NULL) : moment;
    i32 field = time_field(builder, emit_floor_mod(builder, local, USECS_PER_DAY), unit, as_float);
    return field != NONE ? field : day_field(builder, calendar_day(builder, local), unit);
}

/* A float8 rounds at each addition, so the terms come in PostgreSQL's order. */
static i32 interval_epoch(ProgramBuilder *builder, IntervalParts parts, bool as_float)
{
    i32 terms[3];
    int count = 0;
    if (parts.months != PART_ZERO) {
        terms[count++] =
            emit_with(builder, EXPR_MUL, emit_with(builder, EXPR_QUOTIENT, parts.months, MONTHS_PER_YEAR),
                      SECS_PER_YEAR);
        terms[count++] =
            emit_with(builder, EXPR_MUL, emit_with(builder, EXPR_MOD, parts.months, MONTHS_PER_YEAR),
                      SECONDS_PER_MONTH);
    }
    if (parts.days != PART_ZERO)
        terms[count++] = emit_with(builder, EXPR_MUL, parts.days, SECS_PER_DAY);
    i32 sum = shift_point(builder, parts.time, 6, as_float);
    for (int i = 0; i < count; i++)
        sum =
            emit_binary(builder, EXPR_ADD, sum, emit_convert(builder, terms[i], emitted_type(builder, sum)));
    return sum;
}

/* A field uses one part, but a NULL or an overflow in any of them counts. */
static i32 interval_field(ProgramBuilder *builder, IntervalParts parts, int unit, bool as_float)
{
    i32 months = part_value(builder, parts.months);
    i32 days = part_value(builder, parts.days);
    i32 field = unit == DTK_EPOCH   ? interval_epoch(builder, parts, as_float)
                : unit == DTK_YEAR  ? emit_with(builder, EXPR_QUOTIENT, months, MONTHS_PER_YEAR)
                : unit == DTK_MONTH ? emit_with(builder, EXPR_MOD, months, MONTHS_PER_YEAR)
                : unit == DTK_DAY   ? days
                                    : time_field(builder, parts.time, unit, as_float);
    i32 all = emit_binary(builder, EXPR_ADD, emit_binary(builder, EXPR_ADD, months, days), parts.time);
    return emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, all), field);
}

static i32 translate_field(Translator *translator, const Call *call, int unit, bool as_float)
{
    ProgramBuilder *builder = translator->builder;
    TypeKind kind = call->kinds[1];
    IntervalParts parts;
    if (kind == KIND_INTERVAL)
        return translate_interval(translator, call->args[1], &parts)
                   ? interval_field(builder, parts, unit, as_float)
                   : NONE;

    i32 value = call_argument(translator, call, 1);
    if (kind == KIND_TIME)
        return unit == DTK_EPOCH ? shift_point(builder, value, 6, as_float)
                                 : time_field(builder, value, unit, as_float);
    if (kind == KIND_DATE)
        return as_float ? NONE : date_field(builder, moment_valid(builder, value, kind), unit);
    return kind_is_moment(kind)
               ? timestamp_field(builder, moment_valid(builder, value, kind), kind, unit, as_float)
               : NONE;
}

i32 translate_extract(Translator *translator, const Call *call, int as_float)
{
    int unit = unit_of(call->args[0]);
    i32 field = unit == NONE ? NONE : translate_field(translator, call, unit, as_float);
    return as_float ? emit_convert(translator->builder, field, TYPE_FLOAT8) : field;
}
