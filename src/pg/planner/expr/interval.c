/* Intervals as three expressions: months, days and microseconds. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "pg/planner/expr/calendar.h"

/* PostgreSQL multiplies intervals in float8, which is exact up to here. */
#define MAX_EXACT_PRODUCT (INT64CONST(1) << 53)

i32 part_value(ProgramBuilder *builder, i32 part)
{
    return part == PART_ZERO ? emit_integer(builder, 0) : part;
}

/* A part's most extreme values stand for infinity from PostgreSQL 17. */
static i32 part_fit(ProgramBuilder *builder, i32 part, i64 limit)
{
    return part == PART_ZERO ? part : emit_within(builder, part, -(limit - 1), limit - 1);
}

static IntervalParts parts_fit(ProgramBuilder *builder, IntervalParts parts)
{
    return (IntervalParts){part_fit(builder, parts.months, PG_INT32_MAX),
                           part_fit(builder, parts.days, PG_INT32_MAX),
                           part_fit(builder, parts.time, I64_MAX)};
}

static i32 part_combine(ProgramBuilder *builder, ExprKind kind, i32 a, i32 b)
{
    return b == PART_ZERO ? a : emit_binary(builder, kind, part_value(builder, a), b);
}

static i32 part_scale(ProgramBuilder *builder, i32 part, i32 factor)
{
    return part == PART_ZERO ? part : emit_binary(builder, EXPR_MUL, part, factor);
}

static IntervalParts parts_scale(ProgramBuilder *builder, IntervalParts parts, i32 factor)
{
    return (IntervalParts){part_scale(builder, parts.months, factor), part_scale(builder, parts.days, factor),
                           part_scale(builder, parts.time, factor)};
}

static IntervalParts parts_of_constant(ProgramBuilder *builder, const Interval *interval)
{
    if (interval->month == PG_INT32_MAX || interval->month == PG_INT32_MIN)
        return (IntervalParts){NONE, NONE, NONE};
    return (IntervalParts){interval->month ? emit_param(builder, make_int4(interval->month)) : PART_ZERO,
                           interval->day ? emit_param(builder, make_int4(interval->day)) : PART_ZERO,
                           emit_param(builder, make_int8(interval->time))};
}

static i32 stored_part(ProgramBuilder *builder, i32 interval, size_t offset, size_t size)
{
    return emit(builder, EXPR_FIELD, TYPE_EXACT, (i32[]){interval, emit_integer(builder, (i64)offset)}, 2,
                (i64)size);
}

static i32 built_part(ProgramBuilder *builder, i32 interval, int position)
{
    i32 part = emitted_operand(builder, interval, position);
    return position > 0 && part == emit_integer(builder, 0) ? PART_ZERO : part;
}

IntervalParts interval_parts(ProgramBuilder *builder, i32 value)
{
    i32 built = emitted_is(builder, value, EXPR_OR_ELSE) ? emitted_operand(builder, value, 0) : value;
    if (emitted_is(builder, built, EXPR_BUILD) && emitted(builder, built)->value == BUILD_INTERVAL)
        return (IntervalParts){built_part(builder, built, 2), built_part(builder, built, 1),
                               built_part(builder, built, 0)};
    return (IntervalParts){part_fit(builder,
                                    stored_part(builder, value, offsetof(Interval, month), sizeof(int32)),
                                    PG_INT32_MAX),
                           stored_part(builder, value, offsetof(Interval, day), sizeof(int32)),
                           stored_part(builder, value, offsetof(Interval, time), sizeof(int64))};
}

static i32 finite_argument(Translator *translator, const Call *call, int position)
{
    return moment_valid(translator->builder, call_argument(translator, call, position),
                        call->kinds[position]);
}

static i32 difference_length(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    return emit_fit(builder,
                    emit_binary(builder, EXPR_SUB, finite_argument(translator, call, 0),
                                finite_argument(translator, call, 1)),
                    64);
}

static IntervalParts parts_of_difference(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    i32 length = difference_length(translator, call);
    return (IntervalParts){PART_ZERO, emit_with(builder, EXPR_QUOTIENT, length, USECS_PER_DAY),
                           emit_with(builder, EXPR_MOD, length, USECS_PER_DAY)};
}

/* Subtracts field by field, borrowing a day, and then the length of the earlier month. */
static IntervalParts age_between(ProgramBuilder *builder, i32 later, i32 earlier)
{
    i32 later_day = calendar_day(builder, later);
    i32 earlier_day = calendar_day(builder, earlier);
    i32 earlier_month = calendar_month_number(builder, earlier_day);
    i32 time = emit_binary(builder, EXPR_SUB, emit_floor_mod(builder, later, USECS_PER_DAY),
                           emit_floor_mod(builder, earlier, USECS_PER_DAY));
    i32 days = emit_binary(builder, EXPR_SUB, emit_unary(builder, EXPR_DAY, later_day),
                           emit_unary(builder, EXPR_DAY, earlier_day));
    days = emit_binary(builder, EXPR_ADD, days, calendar_day(builder, time));
    i32 months = emit_binary(builder, EXPR_SUB, calendar_month_number(builder, later_day), earlier_month);
    i32 borrow = emit_with(builder, EXPR_LT, days, 0);
    i32 borrowed_days = emit_binary(builder, EXPR_ADD, days, calendar_month_length(builder, earlier_month));
    return (IntervalParts){emit_if(builder, borrow, emit_with(builder, EXPR_SUB, months, 1), months),
                           emit_if(builder, borrow, borrowed_days, days),
                           emit_floor_mod(builder, time, USECS_PER_DAY)};
}

static IntervalParts parts_of_age(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    i32 a = finite_argument(translator, call, 0);
    i32 b = finite_argument(translator, call, 1);
    i32 negative = emit_binary(builder, EXPR_LT, a, b);
    if (call->kinds[0] == KIND_TIMESTAMPTZ) {
        a = zone_to_local(builder, a, NULL);
        b = zone_to_local(builder, b, NULL);
    }
    IntervalParts age =
        age_between(builder, emit_if(builder, negative, b, a), emit_if(builder, negative, a, b));
    return parts_scale(builder, age,
                       emit_if(builder, negative, emit_integer(builder, -1), emit_integer(builder, 1)));
}

static IntervalParts parts_of_sum(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    ExprKind kind = call_is(call, "+", 2) ? EXPR_ADD : EXPR_SUB;
    IntervalParts a;
    IntervalParts b;
    if (!translate_interval(translator, call->args[0], &a) ||
        !translate_interval(translator, call->args[1], &b))
        return (IntervalParts){NONE, NONE, NONE};
    return parts_fit(builder, (IntervalParts){part_combine(builder, kind, a.months, b.months),
                                              part_combine(builder, kind, a.days, b.days),
                                              part_combine(builder, kind, a.time, b.time)});
}

/* The integer behind the float8 factor of a product, or NULL. */
static Node *whole_factor(const Call *call)
{
    Node *factor = call->args[call->kinds[0] == KIND_INTERVAL];
    Call cast;
    Datum constant;
    if (constant_datum(factor, &constant)) {
        double value = DatumGetFloat8(constant);
        return FLOAT8_FITS_IN_INT32(value) && value == (int32)value ? make_int4((int32)value) : NULL;
    }
    return call_from_node(factor, &cast) && call_is(&cast, "float8", 1) && cast.kinds[0] == KIND_INTEGER
               ? cast.args[0]
               : NULL;
}

static IntervalParts parts_of_product(Translator *translator, const Call *call)
{
    ProgramBuilder *builder = translator->builder;
    IntervalParts parts;
    if (!translate_interval(translator, call->args[call->kinds[0] != KIND_INTERVAL], &parts))
        return parts;
    parts = parts_scale(builder, parts, translate_expr(translator, whole_factor(call)));
    parts.time = part_fit(builder, parts.time, MAX_EXACT_PRODUCT);
    return parts_fit(builder, parts);
}

typedef IntervalParts (*IntervalRule)(Translator *translator, const Call *call);

static IntervalRule rule_for(Node *expr, Call *call)
{
    if (!call_from_node(expr, call) || call->result != INTERVALOID || call->count != 2)
        return NULL;
    if (kind_is_moment(call->kinds[0]))
        return call_is(call, "-", 2) ? parts_of_difference : call_is(call, "age", 2) ? parts_of_age : NULL;
    if (call_is(call, "*", 2))
        return whole_factor(call) ? parts_of_product : NULL;
    bool sum = call_is(call, "+", 2) || call_is(call, "-", 2);
    return sum && call->kinds[0] == KIND_INTERVAL ? parts_of_sum : NULL;
}

bool interval_is_composed(Translator *translator, Node *expr)
{
    Call call;
    return rule_for(expr, &call) && !expr_is_leaf(translator, expr) && !expr_is_constant(translator, expr);
}

bool interval_is_difference(Node *expr)
{
    Call call;
    return rule_for(expr, &call) == parts_of_difference;
}

bool translate_interval(Translator *translator, Node *expr, IntervalParts *parts)
{
    Call call;
    Datum constant;
    check_stack_depth();
    translator->has_limits = true;
    if (constant_datum(expr, &constant) && !expr_is_leaf(translator, expr))
        *parts = parts_of_constant(translator->builder, DatumGetIntervalP(constant));
    else if (interval_is_composed(translator, expr))
        *parts = rule_for(expr, &call)(translator, &call);
    else
        *parts = interval_parts(translator->builder, translate_expr(translator, expr));
    return parts->months != NONE && parts->days != NONE && parts->time != NONE;
}

i32 interval_value(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    IntervalParts parts;
    if (!translate_interval(translator, expr, &parts))
        return NONE;
    i32 operands[] = {parts.time, part_value(builder, parts.days), part_value(builder, parts.months)};
    return emit(builder, EXPR_BUILD, TYPE_BYTES, operands, lengthof(operands), BUILD_INTERVAL);
}

i32 interval_length(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    Call call;
    IntervalParts parts;
    if (rule_for(expr, &call) == parts_of_difference && interval_is_composed(translator, expr))
        return difference_length(translator, &call);
    if (!translate_interval(translator, expr, &parts))
        return NONE;
    i32 whole =
        emitted_is(builder, parts.days, EXPR_QUOTIENT) ? emitted_operand(builder, parts.days, 0) : NONE;
    if (whole != NONE && parts.months == PART_ZERO &&
        parts.time == emit_with(builder, EXPR_MOD, whole, USECS_PER_DAY) &&
        parts.days == emit_with(builder, EXPR_QUOTIENT, whole, USECS_PER_DAY))
        return whole;
    i32 days = part_combine(builder, EXPR_ADD, parts.days,
                            part_scale(builder, parts.months, emit_integer(builder, DAYS_PER_MONTH)));
    return part_combine(builder, EXPR_ADD, parts.time,
                        part_scale(builder, days, emit_integer(builder, USECS_PER_DAY)));
}
