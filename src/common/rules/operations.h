/*
 * Every scalar operation of a pass, written once: the CPU back end makes a loop of each, generated kernels
 * call them, and the binder folds constants with them.
 *
 * Operations are total: none fails, and none knows of NULL. A narrow (N) value is an i64, which also holds
 * booleans, addresses and the bits of a double. A wide (W) value is an i128 or a Text. Z marks no operand.
 */
#ifndef STRATA_PROGRAM_OPERATIONS_H
#define STRATA_PROGRAM_OPERATIONS_H

#ifndef __cplusplus
#include <math.h>
#endif

#include "common/plane/float_code.h"
#include "common/rules/calendar.h"
#include "common/rules/decimal.h"
#include "common/rules/text.h"

#define FLOAT_SIGN I64_MIN
#define FLOAT_INFINITY 0x7ff0000000000000LL
#define FLOAT_NAN 0x7ff8000000000000LL

typedef union FloatBits {
    i64 bits;
    double value;
    u32 single_bits;
    float single;
} FloatBits;

PORTABLE double as_float(i64 bits)
{
    FloatBits both;
    both.bits = bits;
    return both.value;
}

PORTABLE i64 as_bits(double value)
{
    FloatBits both;
    both.value = value;
    return both.bits;
}

PORTABLE i64 float4_code_to_double(i64 code)
{
    FloatBits both;
    both.single_bits = float4_code_to_bits(code);
    return as_bits((double)both.single);
}

/* A code on which integer comparison is PostgreSQL's float comparison: one zero, and one NaN on top. */
PORTABLE i64 float_order(i64 bits)
{
    i64 size = bits & ~FLOAT_SIGN;
    return float8_bits_to_code(size > FLOAT_INFINITY ? FLOAT_NAN : size == 0 ? 0 : bits);
}

PORTABLE i64 float_to_integer(double value)
{
    return value >= -9223372036854775808.0 && value < 9223372036854775808.0 ? (i64)value : 0;
}

PORTABLE bool bitmap_has(const u32 *bitmap, u64 index, u64 size)
{
    return index < size && (bitmap[index / 32] >> index % 32 & 1);
}

/* The set bits before `index`. Each word holds 32 bits, and above them the count of all earlier ones. */
PORTABLE i64 bitmap_rank(const u64 *words, u64 index)
{
    u64 word = words[index / 32];
    return (i64)(word >> 32) + bits_set((u32)word & ((1U << index % 32) - 1));
}

/* The position of the last of `count` sorted values that is at most `value`, or 0. */
PORTABLE i64 sorted_position(const i64 *values, i64 count, i64 value)
{
    i64 position = 0;
    for (; count > 1; count -= count / 2)
        position += values[position + count / 2] <= value ? count / 2 : 0;
    return position;
}

/* Where a field lies in a word of a stored row, as one number. */
PORTABLE u32 bit_place(u32 shift, u32 bits)
{
    return bits << 8 | shift;
}

PORTABLE u64 place_mask(i64 place)
{
    return ~0ULL >> (-(place >> 8) & 63);
}

/* X(name, result, a, b, c, definition) */
#define PURE_OPERATIONS(X)                                                                                   \
    X(ADD, N, N, N, Z, (u64)a + (u64)b)                                                                      \
    X(SUB, N, N, N, Z, (u64)a - (u64)b)                                                                      \
    X(MUL, N, N, N, Z, (u64)(a) * (u64)(b))                                                                  \
    X(MUL_32, N, N, N, Z, (i64)(i32)(a) * (i32)(b))                                                          \
    X(DIV, N, N, N, Z, a / b)                                                                                \
    X(MOD, N, N, N, Z, a % b)                                                                                \
    X(FLOOR_DIV, N, N, N, Z, floor_divide(a, b))                                                             \
    X(AND, N, N, N, Z, (a) & (b))                                                                            \
    X(OR, N, N, N, Z, a | b)                                                                                 \
    X(XOR, N, N, N, Z, a ^ b)                                                                                \
    X(SHIFT_RIGHT, N, N, N, Z, a >> b)                                                                       \
    X(PACK, N, N, N, N, (((u64)a - (u64)c) & place_mask(b)) << (b & 63))                                     \
    X(UNPACK, N, N, N, N, ((u64)a >> (b & 63) & place_mask(b)) + (u64)c)                                     \
    X(LEAST, N, N, N, Z, a < b ? a : b)                                                                      \
    X(GREATEST, N, N, N, Z, a > b ? a : b)                                                                   \
    X(CELL_END, N, N, N, N, (u64)c - (u64)a < (u64)b ? (u64)c : (u64)a + (u64)b)                             \
    X(NOT, N, N, Z, Z, a ^ 1)                                                                                \
    X(EQUAL, N, N, N, Z, a == b)                                                                             \
    X(LESS, N, N, N, Z, a < b)                                                                               \
    X(SELECT, N, N, N, N, a ? b : c)                                                                         \
    X(HASH, N, N, N, Z, hash_mix(a, b))                                                                      \
    X(WIDEN, W, N, Z, Z, a)                                                                                  \
    X(LOW_HALF, N, W, Z, Z, a)                                                                               \
    X(HIGH_HALF, N, W, Z, Z, a >> 64)                                                                        \
    X(JOIN_HALVES, W, N, N, Z, (u128)b << 64 | (u64)a)                                                       \
    X(WIDE_ADD, W, W, W, Z, (u128)a + (u128)b)                                                               \
    X(WIDE_SUB, W, W, W, Z, (u128)a - (u128)b)                                                               \
    X(WIDE_MUL, W, W, W, Z, (u128)(a) * (u128)(b))                                                           \
    X(WIDE_SATURATING_MUL, W, W, W, Z, saturating_multiply(a, b))                                            \
    X(WIDE_DIV, W, W, W, Z, a / b)                                                                           \
    X(WIDE_MOD, W, W, W, Z, a % b)                                                                           \
    X(WIDE_SHIFT_RIGHT, W, W, N, Z, a >> b)                                                                  \
    X(WIDE_EQUAL, N, W, W, Z, a == b)                                                                        \
    X(WIDE_LESS, N, W, W, Z, a < b)                                                                          \
    X(WIDE_SELECT, W, N, W, W, a ? b : c)                                                                    \
    X(POWER_OF_TEN, W, N, Z, Z, power_of_ten(a))                                                             \
    X(QUOTIENT_SCALE, N, W, W, N, quotient_scale(a, (i32)(c >> 8), b, (i32)(c & 255)))                       \
    X(ROUNDED_QUOTIENT, W, W, W, N, rounded_quotient(a, b, c))                                               \
    X(DECIMAL_TO_FLOAT, N, W, N, N, as_bits(decimal_to_float(a, b, c)))                                      \
    X(FLOAT_TO_DECIMAL, N, N, N, Z, float_to_decimal(a, b))                                                  \
    X(INTEGER_TO_FLOAT, N, N, Z, Z, as_bits((double)a))                                                      \
    X(FLOAT_TO_INTEGER, N, N, Z, Z, float_to_integer(as_float(a)))                                           \
    X(FLOAT8_FROM_CODE, N, N, Z, Z, float8_code_to_bits(a))                                                  \
    X(FLOAT4_FROM_CODE, N, N, Z, Z, float4_code_to_double(a))                                                \
    X(FLOAT_CODE, N, N, Z, Z, float8_bits_to_code(a))                                                        \
    X(FLOAT_ORDER, N, N, Z, Z, float_order(a))                                                               \
    X(FLOAT_ADD, N, N, N, Z, as_bits(as_float(a) + as_float(b)))                                             \
    X(FLOAT_SUB, N, N, N, Z, as_bits(as_float(a) - as_float(b)))                                             \
    X(FLOAT_MUL, N, N, N, Z, as_bits(as_float(a) * as_float(b)))                                             \
    X(FLOAT_DIV, N, N, N, Z, as_bits(as_float(a) / as_float(b)))                                             \
    X(FLOAT_SQRT, N, N, Z, Z, as_bits(sqrt(as_float(a))))                                                    \
    X(FLOAT_ROUND, N, N, Z, Z, as_bits(rint(as_float(a))))                                                   \
    X(FLOAT_TRUNC, N, N, Z, Z, as_bits(trunc(as_float(a))))                                                  \
    X(FLOAT_FLOOR, N, N, Z, Z, as_bits(floor(as_float(a))))                                                  \
    X(FLOAT_CEIL, N, N, Z, Z, as_bits(ceil(as_float(a))))                                                    \
    X(FLOAT_TO_SINGLE, N, N, Z, Z, as_bits((double)(float)as_float(a)))                                      \
    X(YEAR, N, N, Z, Z, civil_date(a).year)                                                                  \
    X(MONTH, N, N, Z, Z, civil_date(a).month)                                                                \
    X(DAY, N, N, Z, Z, civil_date(a).day)                                                                    \
    X(MONTH_START, N, N, Z, Z, first_day_of_month(a))

/* These follow addresses, which mean something only on the machine that runs the pass. */
#define MEMORY_OPERATIONS(X)                                                                                 \
    X(LOAD_8, N, N, N, Z, *(const u8 *)(a + b))                                                              \
    X(LOAD_32, N, N, N, Z, *(const i32 *)(a + b))                                                            \
    X(LOAD_64, N, N, N, Z, *(const i64 *)(a + b))                                                            \
    X(ELEMENT_IF, N, N, N, N, c ? ((const i32 *)a)[b] : 0)                                                   \
    X(BITMAP_HAS, N, N, N, N, bitmap_has((const u32 *)a, b, c))                                              \
    X(BITMAP_RANK, N, N, N, Z, bitmap_rank((const u64 *)a, b))                                               \
    X(SORTED_POSITION, N, N, N, N, sorted_position((const i64 *)a, b, c))                                    \
    X(TEXT_HASH, N, W, Z, Z, text_hash(a))                                                                   \
    X(TEXT_EQUAL, N, W, W, Z, text_equal(a, b))                                                              \
    X(TEXT_LESS, N, W, W, Z, text_less(a, b))                                                                \
    X(TEXT_LIKE, N, W, W, N, text_like(a, b, c, false))                                                      \
    X(TEXT_FOLDED_LIKE, N, W, W, N, text_like(a, b, c, true))                                                \
    X(TEXT_POSITION, N, W, W, N, text_position(a, b, c))                                                     \
    X(TEXT_LENGTH, N, W, N, Z, text_length(a, b))                                                            \
    X(TEXT_BYTE_SUBSTRING, W, W, N, N, text_substring(a, b, c, false))                                       \
    X(TEXT_UTF8_SUBSTRING, W, W, N, N, text_substring(a, b, c, true))                                        \
    X(TEXT_LTRIM, W, W, Z, Z, text_without_leading_blanks(a))                                                \
    X(TEXT_RTRIM, W, W, Z, Z, text_without_trailing_blanks(a))

#define OPERATIONS(X) PURE_OPERATIONS(X) MEMORY_OPERATIONS(X)

typedef i64 OperandN;
typedef i128 OperandW;
typedef i64 OperandZ;

#define DEFINE_OPERATION(name, R, A, B, C, definition)                                                       \
    PORTABLE Operand##R op_##name(Operand##A a, Operand##B b, Operand##C c)                                  \
    {                                                                                                        \
        return (Operand##R)(definition);                                                                     \
    }
OPERATIONS(DEFINE_OPERATION)

/* A field in a word of 1, 4 or 8 bytes. With no place, it is the word. */
PORTABLE i64 word_field(const char *word, u32 width, u32 place, i64 min)
{
    i64 value = width == 1 ? *(const u8 *)word : width == 4 ? *(const i32 *)word : *(const i64 *)word;
    return place ? op_UNPACK(value, place, min) : value;
}

#endif
