/*
 * Every scalar operation of a pass, written once: the CPU back end makes a loop of each, generated kernels
 * call them, and the binder folds constants with them.
 *
 * Operations are total: none fails, and none knows of NULL. A narrow (N) value is an i64, which also holds
 * booleans, addresses and the bits of a double. A wide (W) value is an i128 or a Text. Z marks no operand.
 */
#ifndef STRATA_COMMON_RULES_OPERATIONS_H
#define STRATA_COMMON_RULES_OPERATIONS_H

#ifndef __cplusplus
#include <math.h>
#endif

#include "common/plane/float_code.h"
#include "common/rules/calendar.h"
#include "common/rules/coded_text.h"
#include "common/rules/datums.h"
#include "common/rules/decimal.h"
#include "common/rules/long_decimal.h"
#include "common/rules/math_functions.h"
#include "common/rules/regex.h"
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

PORTABLE i64 wide_sorted_position(const i128 *values, i64 count, i128 value)
{
    i64 position = 0;
    for (; count > 1; count -= count / 2)
        position += values[position + count / 2] <= value ? count / 2 : 0;
    return position;
}

/* How many of `count` sorted values are at most `value`. */
PORTABLE i64 sorted_count(const i64 *values, i64 count, i64 value)
{
    i64 last = sorted_position(values, count, value);
    return count > 0 ? last + (values[last] <= value) : 0;
}

typedef enum AccumulatorKind {
    ACCUMULATE_ADD,
    ACCUMULATE_MAX, /* unsigned */
    ACCUMULATE_FLOAT_ADD,
    ACCUMULATE_OR,
    ACCUMULATE_XOR,
} AccumulatorKind;

/* A zero word changes no accumulator. */
PORTABLE u64 accumulate_word(AccumulatorKind kind, u64 so_far, u64 value)
{
    if (kind == ACCUMULATE_FLOAT_ADD)
        return (u64)as_bits(as_float((i64)so_far) + as_float((i64)value));
    if (kind >= ACCUMULATE_OR)
        return kind == ACCUMULATE_OR ? so_far | value : so_far ^ value;
    return kind == ACCUMULATE_ADD ? so_far + value : value > so_far ? value : so_far;
}

/*
 * A range tree has a word for each row, then a word that combines each RANGE_FAN_OUT of those, and so on up
 * to a level of at most SHORT_RANGE words.
 */
#define RANGE_FAN_OUT 8
#define SHORT_RANGE 16

PORTABLE u64 fold_words(const u64 *words, u32 first, u32 end, u64 so_far, AccumulatorKind kind)
{
    for (u32 i = first; i < end; i++)
        so_far = accumulate_word(kind, so_far, words[i]);
    return so_far;
}

/*
 * Accumulates some rows onto `so_far`. The low half of `range` has the
 * first row above the one past the last, 32 bits each, and the high half has the tree's rows. A short range
 * is summed in order.
 */
PORTABLE u64 fold_range(const u64 *tree, i128 range, u64 so_far, AccumulatorKind kind)
{
    u32 first = (u32)((u64)range >> 32), end = (u32)range, count = (u32)(range >> 64);
    while (first + SHORT_RANGE < end) {
        u32 first_parent = (first + RANGE_FAN_OUT - 1) / RANGE_FAN_OUT, end_parent = end / RANGE_FAN_OUT;
        so_far = fold_words(tree, first, first_parent * RANGE_FAN_OUT, so_far, kind);
        so_far = fold_words(tree, end_parent * RANGE_FAN_OUT, end, so_far, kind);
        tree += count;
        count /= RANGE_FAN_OUT;
        first = first_parent;
        end = end_parent;
    }
    return fold_words(tree, first, end, so_far, kind);
}

/* A value's hash, and the position plus one of the next value in its chain, or 0. */
typedef struct HashLink {
    i64 hash;
    i64 next;
} HashLink;

/* The position of the value with this hash, in the chain that starts at `link` - 1. Any position if none. */
PORTABLE i64 hash_position(const HashLink *links, i64 link, i64 hash)
{
    while (link && links[link - 1].hash != hash)
        link = links[link - 1].next;
    return link ? link - 1 : 0;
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
    X(BITS_SET, N, N, Z, Z, bits_set((u32)a))                                                                \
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
    X(ROUNDED_ROOT, W, W, N, Z, rounded_root(a, b))                                                          \
    X(TRIMMED_SCALE, N, W, N, Z, trimmed_scale(a, b))                                                        \
    X(DECIMAL_TO_FLOAT, N, W, N, N, as_bits(decimal_to_float(a, b, c)))                                      \
    X(FLOAT_TO_DECIMAL, N, N, N, Z, float_to_decimal(a, b))                                                  \
    X(INTEGER_TO_FLOAT, N, N, Z, Z, as_bits((double)a))                                                      \
    X(FLOAT_TO_INTEGER, N, N, Z, Z, float_to_integer(as_float(a)))                                           \
    X(FLOAT8_FROM_CODE, N, N, Z, Z, float8_code_to_bits(a))                                                  \
    X(FLOAT4_FROM_CODE, N, N, Z, Z, float4_code_to_double(a))                                                \
    X(FLOAT4_FROM_BITS, N, N, Z, Z, float4_code_to_double(float4_bits_to_code((u32)a)))                      \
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
    X(TAGGED, W, W, N, Z, text_tagged(a, b))                                                                 \
    X(TAG, N, W, Z, Z, text_tag(a))                                                                          \
    X(MATH, N, N, N, N, as_bits(math_apply((MathFunction)c, as_float(a), as_float(b))))                      \
    X(YEAR, N, N, Z, Z, civil_date(a).year)                                                                  \
    X(MONTH, N, N, Z, Z, civil_date(a).month)                                                                \
    X(DAY, N, N, Z, Z, civil_date(a).day)                                                                    \
    X(MONTH_START, N, N, Z, Z, first_day_of_month(a))

/* These follow addresses, which mean something only on the machine that runs the pass. */
#define TABLE_OPERATIONS(X)                                                                                  \
    X(LOAD_8, N, N, N, Z, *(const u8 *)(a + b))                                                              \
    X(LOAD_32, N, N, N, Z, *(const i32 *)(a + b))                                                            \
    X(LOAD_64, N, N, N, Z, *(const i64 *)(a + b))                                                            \
    X(ELEMENT_IF, N, N, N, N, c ? ((const i32 *)a)[b] : 0)                                                   \
    X(BITMAP_HAS, N, N, N, N, bitmap_has((const u32 *)a, b, c))                                              \
    X(BITMAP_RANK, N, N, N, Z, bitmap_rank((const u64 *)a, b))                                               \
    X(SORTED_POSITION, N, N, N, N, sorted_position((const i64 *)a, b, c))                                    \
    X(WIDE_SORTED_POSITION, N, N, N, W, wide_sorted_position((const i128 *)a, b, c))                         \
    X(SORTED_COUNT, N, N, N, N, sorted_count((const i64 *)a, b, c))                                          \
    X(LONG_WORD, N, W, N, Z, long_word(a, (u32)b))                                                           \
    X(LONG_ORDER, N, W, W, Z, long_order(a, b))                                                              \
    X(LONG_SORTED_POSITION, N, N, N, W, long_sorted_position((const u8 *)a, b, c))                           \
    X(LONG_QUOTIENT_SCALE, N, W, W, N, long_quotient_scale(a, (i32)(c >> 8), b, (i32)(c & 255)))             \
    X(RANGE_MAX, N, N, W, N, fold_range((const u64 *)a, b, c, ACCUMULATE_MAX))                               \
    X(RANGE_FLOAT_SUM, N, N, W, N, fold_range((const u64 *)a, b, c, ACCUMULATE_FLOAT_ADD))                   \
    X(RANGE_OR, N, N, W, N, fold_range((const u64 *)a, b, c, ACCUMULATE_OR))                                 \
    X(RANGE_XOR, N, N, W, N, fold_range((const u64 *)a, b, c, ACCUMULATE_XOR))                               \
    X(HASH_POSITION, N, N, N, N, hash_position((const HashLink *)a, b, c))

/* These read strings, and cost enough to be worth doing once for each distinct one. */
#define TEXT_OPERATIONS(X)                                                                                   \
    X(TEXT_HASH, N, W, Z, Z, text_hash(a))                                                                   \
    X(TEXT_EQUAL, N, W, W, Z, text_equal(a, b))                                                              \
    X(TEXT_LESS, N, W, W, Z, text_less(a, b))                                                                \
    X(TEXT_LIKE, N, W, W, N, text_like(a, b, c, false))                                                      \
    X(TEXT_FOLDED_LIKE, N, W, W, N, text_like(a, b, c, true))                                                \
    X(CODES_VERDICT, N, W, N, N, codes_verdict(a, (const u16 *)b, c))                                        \
    X(TEXT_POSITION, N, W, W, N, text_position(a, b, c))                                                     \
    X(TEXT_LENGTH, N, W, N, Z, text_length(a, b))                                                            \
    X(TEXT_BYTE_SUBSTRING, W, W, N, N, text_substring(a, b, c, false))                                       \
    X(TEXT_UTF8_SUBSTRING, W, W, N, N, text_substring(a, b, c, true))                                        \
    X(TEXT_LTRIM, W, W, Z, Z, text_without_leading_blanks(a))                                                \
    X(TEXT_RTRIM, W, W, Z, Z, text_without_trailing_blanks(a))                                               \
    X(TEXT_TRIM, W, W, W, N, text_trimmed(a, b, c))                                                          \
    X(TEXT_SPLIT, W, W, W, N, text_split(a, b, c))                                                           \
    X(TEXT_INTEGER, N, W, N, N, text_integer(a, b, c))                                                       \
    X(TEXT_DIGIT, N, W, N, N, text_digit(a, b, c))                                                           \
    X(TEXT_NUMBER, W, W, Z, Z, read_number_text(a))                                                          \
    X(STORED_NUMBER, W, W, Z, Z, read_stored_number(a))                                                      \
    X(REGEX_TEST, N, W, W, Z, regex_test(a, (const Regex *)text_bytes(b)))                                   \
    X(REGEX_COUNT, N, W, W, Z, regex_count(a, (const Regex *)text_bytes(b)))                                 \
    X(REGEX_GROUP, W, W, W, N, regex_group(a, (const Regex *)text_bytes(b), c))                              \
    X(JSON_ROOT, W, W, Z, Z, json_root(a))                                                                   \
    X(JSON_STEP, W, W, W, N, json_step(a, b, c))                                                             \
    X(JSON_HAS, N, W, W, Z, json_has(a, b))                                                                  \
    X(ARRAY_COUNT, N, W, Z, Z, array_count(a))                                                               \
    X(ARRAY_ELEMENT, W, W, N, N, array_element(a, b, c))                                                     \
    X(ARRAY_FIND_TEXT, N, W, W, N, array_search(a, b, c, false))                                             \
    X(ARRAY_FIND_INTEGER, N, W, W, N, array_search(a, b, c, true))                                           \
    X(NETWORK_DISTANCE, N, W, W, Z, network_distance(a, b))                                                  \
    BUILDING_OPERATIONS(X)

/* These write to c, so they belong only in the passes of engine/ops/function/building.c. */
#define BUILDING_OPERATIONS(X)                                                                               \
    X(BUILD_JOINED, N, W, W, W, build_joined(a, b, c))                                                       \
    X(BUILD_REPLACED, N, W, W, W, build_replaced(a, b, c))                                                   \
    X(BUILD_TRANSLATED, N, W, W, W, build_translated(a, b, c))                                               \
    X(BUILD_LEFT_PADDED, N, W, W, W, build_padded(a, b, c, true))                                            \
    X(BUILD_RIGHT_PADDED, N, W, W, W, build_padded(a, b, c, false))                                          \
    X(BUILD_REPEATED, N, W, W, W, build_repeated(a, text_tag(b), c))                                         \
    X(BUILD_REVERSED, N, W, W, W, build_reversed(a, c))                                                      \
    X(BUILD_RECASED, N, W, W, W, build_recased(a, (const CaseTable *)text_bytes(b), c))                      \
    X(BUILD_SUBSTITUTED, N, W, W, W, build_substituted(a, b, c, false))                                      \
    X(BUILD_ALL_SUBSTITUTED, N, W, W, W, build_substituted(a, b, c, true))                                   \
    X(BUILD_DOCUMENT, N, W, W, W, build_document(a, text_tag(b), c))                                         \
    X(BUILD_NUMBER, N, W, W, W, build_number(a, text_tag(b) >> 8, text_tag(b) & 255, c))                     \
    X(BUILD_INTERVAL, N, W, W, W, build_words(a, c))

/* These give a Text in `room`, which the back end lends for as long as it works on the row. */
#define TRANSIENT_OPERATIONS(X)                                                                              \
    X(DECODED, W, W, N, Z, text_decode(a, (const u64 *)b, room))                                             \
    X(LONG_OF, W, W, N, Z, long_of(a, b, room))                                                              \
    X(LONG_SUM, W, W, W, N, long_sum(a, b, c, room))                                                         \
    X(LONG_PRODUCT, W, W, W, N, long_product(a, b, c, room))                                                 \
    X(LONG_SCALED, W, W, N, N, long_scaled(a, b, c, room))                                                   \
    X(LONG_QUOTIENT, W, W, W, N, long_quotient(a, b, c, room))

#define OPERATIONS(X) PURE_OPERATIONS(X) TABLE_OPERATIONS(X) TEXT_OPERATIONS(X)

typedef i64 OperandN;
typedef i128 OperandW;
typedef i64 OperandZ;

#define DEFINE_OPERATION(name, R, A, B, C, definition)                                                       \
    PORTABLE Operand##R op_##name(Operand##A a, Operand##B b, Operand##C c)                                  \
    {                                                                                                        \
        return (Operand##R)(definition);                                                                     \
    }
OPERATIONS(DEFINE_OPERATION)

#define DEFINE_TRANSIENT_OPERATION(name, R, A, B, C, definition)                                             \
    PORTABLE Operand##R op_##name(Operand##A a, Operand##B b, Operand##C c, u64 *room)                       \
    {                                                                                                        \
        return definition;                                                                                   \
    }
TRANSIENT_OPERATIONS(DEFINE_TRANSIENT_OPERATION)

/* A field in a word of 1, 4 or 8 bytes. With no place, it is the word. */
PORTABLE i64 word_field(const char *word, u32 width, u32 place, i64 min)
{
    i64 value = width == 1 ? *(const u8 *)word : width == 4 ? *(const i32 *)word : *(const i64 *)word;
    return place ? op_UNPACK(value, place, min) : value;
}

#endif
