/* Functions and operators that give dates and timestamps. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "pg/planner/expr/calendar.h"

static i32 translate_cast(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    if (!kind_is_moment(call->kinds[0]))
        return NONE;
    i32 moment = call_argument(translator, call, 0);
    if (call->result != TIMEOID)
        return moment_convert(builder, moment, call->kinds[0], type_kind(call->result));
    i32 local = call->kinds[0] == KIND_TIMESTAMPTZ ? zone_to_local(builder, moment, NULL) : moment;
    return emit_floor_mod(builder, moment_valid(builder, local, KIND_TIMESTAMP), USECS_PER_DAY);
}

static i32 translate_isfinite(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    if (!kind_is_moment(call->kinds[0]))
        return NONE;
    i32 moment = call_argument(translator, call, 0);
    i64 infinity = call->kinds[0] == KIND_DATE ? PG_INT32_MAX : I64_MAX;
    return emit_binary(builder, EXPR_AND, emit_with(builder, EXPR_NE, moment, infinity),
                       emit_with(builder, EXPR_NE, moment, -infinity - 1));
}

/* The day of the month stays, unless the new month is too short for it. */
static i32 add_months(ProgramBuilder *builder, i32 local, ExprKind sign, i32 months)
{
    i32 day = calendar_day(builder, local);
    i32 month = emit_binary(builder, sign, calendar_month_number(builder, day), months);
    month = emit_within(builder, month, JULIAN_MINYEAR * MONTHS_PER_YEAR, JULIAN_MAXYEAR * MONTHS_PER_YEAR);
    i32 wanted = emit_unary(builder, EXPR_DAY, day);
    i32 length = calendar_month_length(builder, month);
    i32 kept = emit_if(builder, emit_binary(builder, EXPR_GT, wanted, length), length, wanted);
    i32 new_day = emit_binary(builder, EXPR_ADD, emit_unary(builder, EXPR_MONTH_START, month),
                              emit_with(builder, EXPR_SUB, kept, 1));
    return emit_binary(builder, EXPR_ADD, emit_with(builder, EXPR_MUL, new_day, USECS_PER_DAY),
                       emit_floor_mod(builder, local, USECS_PER_DAY));
}

static i32 add_days(ProgramBuilder *builder, i32 local, ExprKind sign, i32 days)
{
    return emit_binary(builder, sign, local, emit_with(builder, EXPR_MUL, days, USECS_PER_DAY));
}

/* Months and days pass in local time. Adding none must not move a time that occurs twice. */
static i32 add_local(ProgramBuilder *builder, i32 moment, TypeKind kind, ExprKind sign, i32 part,
                     i32 (*add)(ProgramBuilder *, i32, ExprKind, i32))
{
    if (part == PART_ZERO)
        return moment;
    if (kind == KIND_TIMESTAMP)
        return moment_valid(builder, add(builder, moment, sign, part), kind);
    i32 local = moment_valid(builder, add(builder, zone_to_local(builder, moment, NULL), sign, part), kind);
    return emit_if(builder, emit_with(builder, EXPR_EQ, part, 0), moment, zone_to_utc(builder, local, NULL));
}

static i32 add_interval(Translator *translator, i32 moment, TypeKind kind, ExprKind sign, Node *interval)
{
    ProgramBuilder *builder = translator->builder;
    IntervalParts parts;
    if (!translate_interval(translator, interval, &parts))
        return NONE;
    if (kind == KIND_DATE) {
        moment = moment_convert(builder, moment, kind, KIND_TIMESTAMP);
        kind = KIND_TIMESTAMP;
    }
    i32 sum = add_local(builder, moment, kind, sign, parts.months, add_months);
    sum = add_local(builder, sum, kind, sign, parts.days, add_days);
    sum = moment_valid(builder, emit_binary(builder, sign, sum, parts.time), kind);
    sum = moment_keep_infinity(builder, moment, kind, sum, kind);
    if (IsA(interval, Const) && !((Const *)interval)->constisnull)
        return sum;
    i32 all =
        emit_binary(builder, EXPR_ADD, part_value(builder, parts.months), part_value(builder, parts.days));
    return emit_null_if(
        builder, emit_unary(builder, EXPR_IS_NULL, emit_binary(builder, EXPR_ADD, all, parts.time)), sum);
}

static i32 translate_arithmetic(Translator *translator, const Call *call, int sign)
{
    ProgramBuilder *builder = translator->builder;
    int base = kind_is_moment(call->kinds[0]) ? 0 : 1;
    TypeKind kind = call->kinds[base];
    TypeKind other = call->kinds[1 - base];
    if (!kind_is_moment(kind))
        return NONE;
    i32 moment = call_argument(translator, call, base);
    if (other == KIND_INTERVAL)
        return add_interval(translator, moment, kind, sign, call->args[1 - base]);
    if (kind != KIND_DATE || (other != KIND_DATE && other != KIND_INTEGER))
        return NONE;

    i32 operand = call_argument(translator, call, 1 - base);
    if (other == KIND_DATE)
        return emit_binary(builder, EXPR_SUB, moment_valid(builder, moment, kind),
                           moment_valid(builder, operand, kind));
    i32 sum = moment_valid(builder, emit_binary(builder, sign, moment, operand), kind);
    i32 either_null = emit_unary(builder, EXPR_IS_NULL, emit_binary(builder, EXPR_ADD, moment, operand));
    return emit_null_if(builder, either_null, moment_keep_infinity(builder, moment, kind, sum, kind));
}

/* The length of a unit under a day, or 0. */
static i64 clock_unit_length(int unit)
{
    return unit == DTK_HOUR       ? USECS_PER_HOUR
           : unit == DTK_MINUTE   ? USECS_PER_MINUTE
           : unit == DTK_SECOND   ? USECS_PER_SEC
           : unit == DTK_MILLISEC ? 1000
                                  : unit == DTK_MICROSEC;
}

static i32 first_day_of(ProgramBuilder *builder, i32 day, int unit)
{
    switch (unit) {
    case DTK_DAY:
        return day;
    case DTK_WEEK:
        return calendar_week_start(builder, day);
    case DTK_MONTH:
        return emit_unary(builder, EXPR_MONTH_START, calendar_month_number(builder, day));
    case DTK_QUARTER:
        return emit_unary(builder, EXPR_MONTH_START,
                          emit_floor_to(builder, calendar_month_number(builder, day), 3));
    case DTK_YEAR:
        return calendar_year_start(builder, emit_unary(builder, EXPR_YEAR, day));
    default:
        return NONE;
    }
}

static bool zone_is_pushable(Translator *translator, const Call *call, int position)
{
    return call->kinds[position] == KIND_TEXT && expr_is_constant(translator, call->args[position]);
}

/* Under a day a timestamptz keeps its offset; a day or more begins at local midnight. */
static i32 translate_date_trunc(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    int unit = unit_of(call->args[0]);
    TypeKind kind = call->kinds[1];
    Node *zone = call->count == 3 ? call->args[2] : NULL;
    if (!kind_is_moment(kind) || (zone && !zone_is_pushable(translator, call, 2)))
        return NONE;

    i32 moment = call_argument(translator, call, 1);
    i32 local = kind == KIND_TIMESTAMPTZ ? zone_to_local(builder, moment, zone) : moment;
    i32 result;
    if (clock_unit_length(unit) > 0) {
        result = emit_floor_to(builder, local, clock_unit_length(unit));
        if (kind == KIND_TIMESTAMPTZ)
            result = moment_valid(
                builder, emit_binary(builder, EXPR_SUB, result, zone_offset(builder, moment, zone)), kind);
    } else {
        i32 day = first_day_of(builder, calendar_day(builder, local), unit);
        result = moment_valid(builder, emit_with(builder, EXPR_MUL, day, USECS_PER_DAY), kind);
        if (kind == KIND_TIMESTAMPTZ)
            result = zone_to_utc(builder, result, zone);
    }
    return moment_keep_infinity(builder, moment, kind, result, kind);
}

static i32 translate_date_bin(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    Datum datum;
    TypeKind kind = call->kinds[1];
    if (!constant_datum(call->args[0], &datum))
        return NONE;
    const Interval *interval = DatumGetIntervalP(datum);
    i128 length = (i128)interval->day * USECS_PER_DAY + interval->time;
    if (interval->month != 0 || length <= 0 || length > I64_MAX ||
        Max(interval->day, -(i64)interval->day) > 1000000)
        return NONE;

    i32 stride = emit_param(builder, make_int8((int64)length));
    i32 origin = moment_valid(builder, call_argument(translator, call, 2), kind);
    i32 moment = moment_valid(builder, call_argument(translator, call, 1), kind);
    i32 bins = emit_binary(builder, EXPR_FLOOR_DIV,
                           emit_fit(builder, emit_binary(builder, EXPR_SUB, moment, origin), 64), stride);
    return moment_valid(
        builder, emit_binary(builder, EXPR_ADD, origin, emit_binary(builder, EXPR_MUL, bins, stride)), kind);
}

/* AT TIME ZONE */
static i32 translate_timezone(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    TypeKind kind = call->kinds[1];
    if (!kind_is_moment(kind) || !zone_is_pushable(translator, call, 0))
        return NONE;
    i32 moment = call_argument(translator, call, 1);
    i32 result = (kind == KIND_TIMESTAMPTZ ? zone_to_local : zone_to_utc)(builder, moment, call->args[0]);
    return moment_keep_infinity(builder, moment, kind, result, kind);
}

static i32 translate_from_epoch(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 seconds =
        emit_binary(builder, EXPR_SUB, call_argument(translator, call, 0),
                    emit_float(builder, (double)(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY));
    i32 microseconds = emit_binary(builder, EXPR_MUL, seconds, emit_float(builder, USECS_PER_SEC));
    return moment_valid(builder, emit_convert(builder, microseconds, TYPE_EXACT), KIND_TIMESTAMPTZ);
}

const CallRule datetime_rules[] = {
    {"+", 2, translate_arithmetic, EXPR_ADD},
    {"-", 2, translate_arithmetic, EXPR_SUB},
    {"date", 1, translate_cast},
    {"time", 1, translate_cast},
    {"timestamp", 1, translate_cast},
    {"timestamptz", 1, translate_cast},
    {"isfinite", 1, translate_isfinite},
    {"extract", 2, translate_extract, false},
    {"date_part", 2, translate_extract, true},
    {"date_trunc", 2, translate_date_trunc},
    {"date_trunc", 3, translate_date_trunc},
    {"date_bin", 3, translate_date_bin},
    {"timezone", 2, translate_timezone},
    {"to_timestamp", 1, translate_from_epoch},
    {"to_char", 2, translate_to_char},
    {0},
};
