/* Arithmetic and casts of integers, numerics and floats. */
#include "postgres.h"

#include "utils/float.h"
#include "utils/lsyscache.h"

#include "common/rules/math_functions.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/expr/internal.h"

#define MAX_BUCKETS 10000

static int integer_bits(Oid type)
{
    return get_typlen(type) * BITS_PER_BYTE;
}

/* Integers are computed exactly, and then must fit the result's type. */
static i32 as_result(ProgramBuilder *builder, const Call *call, i32 value)
{
    return type_kind(call->result) == KIND_INTEGER ? emit_fit(builder, value, integer_bits(call->result))
                                                   : value;
}

static i32 operand(Translator *translator, const Call *call, int position)
{
    return emit_convert(translator->builder, call_argument(translator, call, position),
                        value_type_of(call->result));
}

static i32 translate_binary(Translator *translator, const Call *call, int kind)
{
    return emit_binary(translator->builder, kind, operand(translator, call, 0), operand(translator, call, 1));
}

static i32 translate_arithmetic(Translator *translator, const Call *call, int kind)
{
    if (kind == EXPR_DIV && type_kind(call->result) == KIND_INTEGER)
        kind = EXPR_QUOTIENT;
    return as_result(translator->builder, call, translate_binary(translator, call, kind));
}

static i32 translate_unary(Translator *translator, const Call *call, int kind)
{
    ProgramBuilder *builder = translator->builder;
    if (kind == EXPR_SQRT && call->result != FLOAT8OID)
        return NONE;
    return as_result(builder, call, emit_unary(builder, kind, call_argument(translator, call, 0)));
}

static i32 translate_math(Translator *translator, const Call *call, int function)
{
    i32 operands[2];
    if (call->result != FLOAT8OID)
        return NONE;
    for (int i = 0; i < call->count; i++)
        operands[i] = call_argument(translator, call, i);
    translator->has_limits = true;
    return emit(translator->builder, EXPR_MATH, TYPE_FLOAT8, operands, call->count, function);
}

static i32 translate_angle(Translator *translator, const Call *call, int kind)
{
    return emit_binary(translator->builder, kind, call_argument(translator, call, 0),
                       emit_float(translator->builder, RADIANS_PER_DEGREE));
}

static i32 translate_rounding(Translator *translator, const Call *call, int kind)
{
    return expr_is_constant(translator, call->args[1]) ? translate_binary(translator, call, kind) : NONE;
}

static i32 translate_complement(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    return emit_binary(builder, EXPR_SUB, emit_integer(builder, -1), call_argument(translator, call, 0));
}

static i32 translate_right_shift(Translator *translator, const Call *call, int unused)
{
    Datum shift;
    if (!constant_datum(call->args[1], &shift) || DatumGetInt32(shift) < 0 ||
        DatumGetInt32(shift) >= integer_bits(call->result) - 1)
        return NONE;
    return emit_binary(translator->builder, EXPR_FLOOR_DIV, call_argument(translator, call, 0),
                       emit_param(translator->builder, make_int8(INT64CONST(1) << DatumGetInt32(shift))));
}

/* Comparisons take a numeric that is NaN or infinite, and arithmetic leaves it to PostgreSQL. */
static i32 only_finite(ProgramBuilder *builder, i32 value)
{
    return emitted_type(builder, value) == TYPE_EXACT ? emit_with(builder, EXPR_ADD, value, 0) : value;
}

static i32 translate_sign(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    if (call->result != NUMERICOID)
        return NONE;
    i32 value = call_argument(translator, call, 0);
    i32 not_positive = emit_if(builder, emit_with(builder, EXPR_LT, value, 0), emit_integer(builder, -1),
                               emit_integer(builder, 0));
    i32 sign =
        emit_if(builder, emit_with(builder, EXPR_GT, value, 0), emit_integer(builder, 1), not_positive);
    return emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, only_finite(builder, value)), sign);
}

static i32 translate_cast(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    TypeKind from = call->kinds[0];
    TypeKind to = type_kind(call->result);
    i32 value = call_argument(translator, call, 0);
    if (from == KIND_FLOAT && to == KIND_NUMERIC)
        return emit(builder, EXPR_TO_DECIMAL, TYPE_EXACT, &value, 1, 0);
    if (to == KIND_BOOL)
        return emit_with(builder, EXPR_NE, value, 0);
    if (from == KIND_BOOL)
        return emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, value),
                            emit_if(builder, value, emit_integer(builder, 1), emit_integer(builder, 0)));
    if (from == KIND_INTEGER && to == KIND_INTEGER &&
        integer_bits(call->types[0]) < integer_bits(call->result))
        return value;
    if (from == KIND_NUMERIC && to == KIND_INTEGER)
        value = emit_unary(builder, EXPR_ROUND, value);
    return as_result(builder, call, emit_convert(builder, value, value_type_of(call->result)));
}

/* A cast to numeric(precision, scale). The scale is the modifier's low 11 bits, signed. */
static i32 translate_numeric_modifier(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    Datum modifier;
    if (!constant_datum(call->args[1], &modifier) || DatumGetInt32(modifier) < VARHDRSZ)
        return NONE;
    int32 packed = DatumGetInt32(modifier) - VARHDRSZ;
    int scale = ((packed & 0x7ff) ^ 1024) - 1024;
    int whole_digits = (packed >> 16) - scale;
    if (scale > MAX_SCALE || whole_digits < -MAX_SCALE)
        return NONE;

    i128 limit = 1;
    for (int i = 0; i < Min(whole_digits, MAX_SCALE - Max(scale, 0)); i++)
        limit *= 10;
    i32 rounded = emit_with(builder, EXPR_ROUND, call_argument(translator, call, 0), scale);
    i32 fits = emit_binary(builder, EXPR_LT, emit_unary(builder, EXPR_ABS, rounded),
                           emit_param(builder, make_decimal(limit, Max(-whole_digits, 0))));
    return emit_binary(builder, EXPR_REQUIRE, fits, rounded);
}

/* From 0, for a value that lies `offset` into a range of `width`. */
static i32 bucket_within(ProgramBuilder *builder, i32 offset, i32 width, i32 count)
{
    ValueType type = emitted_type(builder, offset);
    i32 stretched = emit_binary(builder, EXPR_MUL, emit_convert(builder, count, type), offset);
    if (type == TYPE_EXACT) {
        /* Versions of PostgreSQL round a quotient this close to the next bucket differently. */
        i32 gap = emit_binary(builder, EXPR_SUB, width, emit_binary(builder, EXPR_MOD, stretched, width));
        return emit_binary(
            builder, EXPR_REQUIRE,
            emit_binary(builder, EXPR_GT, emit_with(builder, EXPR_MUL, gap, 1000000000000), width),
            emit_binary(builder, EXPR_QUOTIENT, stretched, width));
    }
    i32 place;
    if (WIDTH_BUCKET_DIVIDES_FIRST) {
        place = emit_binary(builder, EXPR_MUL, emit_convert(builder, count, type),
                            emit_binary(builder, EXPR_DIV, offset, width));
    } else {
        place = emit_binary(builder, EXPR_ADD, emit_binary(builder, EXPR_DIV, stretched, width),
                            emit_float(builder, 1));
        place = emit_binary(builder, EXPR_SUB, place, emit_float(builder, 1));
    }
    i32 bucket = emit_convert(builder, emit_unary(builder, EXPR_TRUNC, place), TYPE_EXACT);
    return emit_binary(builder, EXPR_REQUIRE, emit_binary(builder, EXPR_LT, bucket, count), bucket);
}

/* For bounds in ascending order. NaN is an error, and the only value above infinity. */
static i32 translate_width_bucket(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    i32 value = only_finite(builder, call_argument(translator, call, 0)),
        low = call_argument(translator, call, 1);
    i32 high = call_argument(translator, call, 2), count = call_argument(translator, call, 3);
    i32 valid = emit_binary(builder, EXPR_LT, low, high);
    i32 width = emit_binary(builder, EXPR_SUB, high, low);
    if (call->kinds[0] == KIND_FLOAT) {
        i32 infinity = emit_float(builder, get_float8_infinity());
        i32 tests[] = {valid, emit_binary(builder, EXPR_LT, width, infinity),
                       emit_binary(builder, EXPR_LE, value, infinity)};
        valid = emit(builder, EXPR_AND, TYPE_BOOL, tests, lengthof(tests), 0);
    }
    count = emit_within(builder, count, 1, MAX_BUCKETS);
    i32 offset = emit_binary(builder, EXPR_SUB, value, low);
    i32 bucket = emit_if(builder, emit_binary(builder, EXPR_GE, value, high), count,
                         bucket_within(builder, offset, width, count));
    bucket = emit_if(builder, emit_binary(builder, EXPR_LT, value, low), emit_integer(builder, 0),
                     emit_with(builder, EXPR_ADD, bucket, 1));
    i32 any_null = emit_binary(builder, EXPR_OR, emit_unary(builder, EXPR_IS_NULL, width),
                               emit_unary(builder, EXPR_IS_NULL, count));
    return emit_null_if(
        builder, any_null,
        emit_binary(builder, EXPR_REQUIRE, valid, emit_within(builder, bucket, 0, MAX_BUCKETS + 1)));
}

const CallRule number_rules[] = {
    {"+", 2, translate_arithmetic, EXPR_ADD},
    {"-", 2, translate_arithmetic, EXPR_SUB},
    {"*", 2, translate_arithmetic, EXPR_MUL},
    {"/", 2, translate_arithmetic, EXPR_DIV},
    {"%", 2, translate_binary, EXPR_MOD},
    {"mod", 2, translate_binary, EXPR_MOD},
    {"div", 2, translate_binary, EXPR_QUOTIENT},
    {"&", 2, translate_binary, EXPR_BIT_AND},
    {"|", 2, translate_binary, EXPR_BIT_OR},
    {"#", 2, translate_binary, EXPR_BIT_XOR},
    {"~", 1, translate_complement},
    {">>", 2, translate_right_shift},
    {"-", 1, translate_unary, EXPR_NEG},
    {"@", 1, translate_unary, EXPR_ABS},
    {"abs", 1, translate_unary, EXPR_ABS},
    {"|/", 1, translate_unary, EXPR_SQRT},
    {"sqrt", 1, translate_unary, EXPR_SQRT},
    {"floor", 1, translate_unary, EXPR_FLOOR},
    {"ceil", 1, translate_unary, EXPR_CEIL},
    {"ceiling", 1, translate_unary, EXPR_CEIL},
    {"round", 1, translate_unary, EXPR_ROUND},
    {"trunc", 1, translate_unary, EXPR_TRUNC},
    {"round", 2, translate_rounding, EXPR_ROUND},
    {"trunc", 2, translate_rounding, EXPR_TRUNC},
    {"ln", 1, translate_math, MATH_LN},
    {"log", 1, translate_math, MATH_LOG10},
    {"log10", 1, translate_math, MATH_LOG10},
    {"exp", 1, translate_math, MATH_EXP},
    {"^", 2, translate_math, MATH_POWER},
    {"pow", 2, translate_math, MATH_POWER},
    {"power", 2, translate_math, MATH_POWER},
    {"||/", 1, translate_math, MATH_CBRT},
    {"cbrt", 1, translate_math, MATH_CBRT},
    {"sin", 1, translate_math, MATH_SIN},
    {"cos", 1, translate_math, MATH_COS},
    {"tan", 1, translate_math, MATH_TAN},
    {"asin", 1, translate_math, MATH_ASIN},
    {"acos", 1, translate_math, MATH_ACOS},
    {"atan", 1, translate_math, MATH_ATAN},
    {"atan2", 2, translate_math, MATH_ATAN2},
    {"sinh", 1, translate_math, MATH_SINH},
    {"cosh", 1, translate_math, MATH_COSH},
    {"tanh", 1, translate_math, MATH_TANH},
    {"degrees", 1, translate_angle, EXPR_DIV},
    {"radians", 1, translate_angle, EXPR_MUL},
    {"width_bucket", 4, translate_width_bucket},
    {"sign", 1, translate_sign},
    {"scale", 1, translate_unary, EXPR_FORM},
    {"trim_scale", 1, translate_unary, EXPR_TRIM_SCALE},
    {"+", 1, translate_cast},
    {"bool", 1, translate_cast},
    {"int2", 1, translate_cast},
    {"int4", 1, translate_cast},
    {"int8", 1, translate_cast},
    {"float4", 1, translate_cast},
    {"float8", 1, translate_cast},
    {"numeric", 1, translate_cast},
    {"numeric", 2, translate_numeric_modifier},
    {0},
};
