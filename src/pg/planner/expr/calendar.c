/* Calendar arithmetic, time zones, and conversions between dates and timestamps. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/date.h"

#include "pg/planner/expr/calendar.h"

/* 2000-01-01 is a Saturday. */
#define FIRST_MONDAY 2

i32 moment_valid(ProgramBuilder *builder, i32 moment, TypeKind kind)
{
    if (kind == KIND_DATE)
        return emit_within(builder, moment, DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
                           DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1);
    return emit_within(builder, moment, MIN_TIMESTAMP, END_TIMESTAMP - 1);
}

static i64 infinity_of(TypeKind kind, bool positive)
{
    if (kind == KIND_DATE)
        return positive ? DATEVAL_NOEND : DATEVAL_NOBEGIN;
    return positive ? DT_NOEND : DT_NOBEGIN;
}

i32 moment_keep_infinity(ProgramBuilder *builder, i32 moment, TypeKind kind, i32 result, TypeKind result_kind)
{
    for (int positive = 0; positive < 2; positive++)
        result = emit_if(builder, emit_with(builder, EXPR_EQ, moment, infinity_of(kind, positive)),
                         emit_integer(builder, infinity_of(result_kind, positive)), result);
    return result;
}

static i32 offset_from_table(ProgramBuilder *builder, i32 moment, Node *zone, ParamForm form)
{
    i32 table = builder_add_param(builder, zone ? zone : makeBoolConst(true, false), form);
    i32 offset = emit(builder, EXPR_STEP, TYPE_EXACT, &moment, 1, table);
    return emit_binary(builder, EXPR_REQUIRE, emit_with(builder, EXPR_LT, offset, ZONE_OFFSET_UNKNOWN),
                       offset);
}

i32 zone_offset(ProgramBuilder *builder, i32 utc, Node *zone)
{
    return offset_from_table(builder, utc, zone, PARAM_FORM_ZONE_BY_UTC);
}

i32 zone_to_local(ProgramBuilder *builder, i32 utc, Node *zone)
{
    return moment_valid(builder, emit_binary(builder, EXPR_ADD, utc, zone_offset(builder, utc, zone)),
                        KIND_TIMESTAMP);
}

i32 zone_to_utc(ProgramBuilder *builder, i32 local, Node *zone)
{
    i32 offset = offset_from_table(builder, local, zone, PARAM_FORM_ZONE_BY_LOCAL);
    return moment_valid(builder, emit_binary(builder, EXPR_SUB, local, offset), KIND_TIMESTAMPTZ);
}

i32 moment_convert(ProgramBuilder *builder, i32 moment, TypeKind from, TypeKind to)
{
    if (from == to)
        return moment;
    i32 local = moment;
    if (from == KIND_DATE)
        local = moment_valid(builder, emit_with(builder, EXPR_MUL, moment, USECS_PER_DAY), KIND_TIMESTAMP);
    else if (from == KIND_TIMESTAMPTZ)
        local = zone_to_local(builder, moment, NULL);

    i32 result = local;
    if (to == KIND_DATE)
        result = calendar_day(builder, local);
    else if (to == KIND_TIMESTAMPTZ)
        result = zone_to_utc(builder, local, NULL);
    return moment_keep_infinity(builder, moment, from, result, to);
}

i32 calendar_day(ProgramBuilder *builder, i32 timestamp)
{
    return emit_with(builder, EXPR_FLOOR_DIV, timestamp, USECS_PER_DAY);
}

i32 calendar_month_number(ProgramBuilder *builder, i32 day)
{
    i32 years = emit_with(builder, EXPR_MUL, emit_unary(builder, EXPR_YEAR, day), MONTHS_PER_YEAR);
    return emit_with(builder, EXPR_SUB,
                     emit_binary(builder, EXPR_ADD, years, emit_unary(builder, EXPR_MONTH, day)), 1);
}

i32 calendar_month_length(ProgramBuilder *builder, i32 month_number)
{
    return emit_binary(builder, EXPR_SUB,
                       emit_unary(builder, EXPR_MONTH_START, emit_with(builder, EXPR_ADD, month_number, 1)),
                       emit_unary(builder, EXPR_MONTH_START, month_number));
}

i32 calendar_year_start(ProgramBuilder *builder, i32 year)
{
    return emit_unary(builder, EXPR_MONTH_START, emit_with(builder, EXPR_MUL, year, MONTHS_PER_YEAR));
}

i32 calendar_week_start(ProgramBuilder *builder, i32 day)
{
    i32 since_monday = emit_with(builder, EXPR_SUB, day, FIRST_MONDAY);
    return emit_with(builder, EXPR_ADD, emit_floor_to(builder, since_monday, 7), FIRST_MONDAY);
}
