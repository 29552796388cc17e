/*
 * Integers past 128 bits, for the host and the device. A long is a Text of whole words in two's complement,
 * the lowest first. An empty one is 0. The caller knows how many words a result needs, so none overflows.
 */
#ifndef STRATA_COMMON_RULES_LONG_DECIMAL_H
#define STRATA_COMMON_RULES_LONG_DECIMAL_H

#include "common/rules/decimal.h"
#include "common/rules/text.h"

#define MAX_LONG_WORDS 11

PORTABLE u32 long_words(Text a)
{
    return text_size(a) / 8;
}

/* Past the last, it repeats the sign. */
PORTABLE u64 long_word(Text a, u32 index)
{
    if (index < long_words(a))
        return load_word(text_bytes(a) + (u64)index * 8);
    return long_words(a) ? (u64)((i64)load_word(text_bytes(a) + text_size(a) - 8) >> 63) : 0;
}

PORTABLE bool long_is_negative(Text a)
{
    return long_word(a, MAX_LONG_WORDS);
}

/* An operand that says how many words the result has, and one small number more. */
PORTABLE i64 long_shape(u32 words, u32 detail)
{
    return (i64)detail << 8 | words;
}

PORTABLE Text long_result(const u64 *room, i64 shape)
{
    return text_make(room, (shape & 255) * 8);
}

/* The detail is how many words of zeros go below the value. */
PORTABLE Text long_of(i128 value, i64 shape, u64 *room)
{
    for (i64 i = 0; i < (shape & 255); i++) {
        room[i] = i < shape >> 8 ? 0 : (u64)value;
        value = i < shape >> 8 ? value : value >> 64;
    }
    return long_result(room, shape);
}

/* With a detail of 1, it subtracts. */
PORTABLE Text long_sum(Text a, Text b, i64 shape, u64 *room)
{
    u128 carry = shape >> 8;
    for (u32 i = 0; i < (shape & 255); i++, carry >>= 64) {
        carry += (u128)long_word(a, i) + (long_word(b, i) ^ -(u64)(shape >> 8));
        room[i] = (u64)carry;
    }
    return long_result(room, shape);
}

PORTABLE_LARGE Text long_product(Text a, Text b, i64 shape, u64 *room)
{
    u32 count = shape & 255;
    for (u32 i = 0; i < count; i++)
        room[i] = 0;
    for (u32 i = 0; i < count; i++) {
        u64 factor = long_word(a, i);
        u128 carry = 0;
        for (u32 k = 0; factor && i + k < count; k++, carry >>= 64) {
            carry += (u128)factor * long_word(b, k) + room[i + k];
            room[i + k] = (u64)carry;
        }
    }
    return long_result(room, shape);
}

/* In place. */
PORTABLE void words_multiply_add(u64 *words, u32 count, u64 factor, u64 addend)
{
    u128 carry = addend;
    for (u32 i = 0; i < count; i++, carry >>= 64) {
        carry += (u128)factor * words[i];
        words[i] = (u64)carry;
    }
}

PORTABLE void words_negate(u64 *words, u32 count)
{
    for (u32 i = 0; i < count; i++)
        words[i] = ~words[i];
    words_multiply_add(words, count, 1, 1);
}

/* a * 10^exponent */
PORTABLE_LARGE Text long_scaled(Text a, i64 exponent, i64 shape, u64 *room)
{
    for (u32 i = 0; i < (shape & 255); i++)
        room[i] = long_word(a, i);
    for (; exponent > 0; exponent -= 19)
        words_multiply_add(room, shape & 255, (u64)power_of_ten(exponent < 19 ? exponent : 19), 0);
    return long_result(room, shape);
}

/* -1, 0 or 1 as a is below, at or above b. */
PORTABLE_LARGE i64 long_order(Text a, Text b)
{
    if (long_is_negative(a) != long_is_negative(b))
        return long_is_negative(a) ? -1 : 1;
    for (u32 i = long_words(a) > long_words(b) ? long_words(a) : long_words(b); i-- > 0;)
        if (long_word(a, i) != long_word(b, i))
            return long_word(a, i) < long_word(b, i) ? -1 : 1;
    return 0;
}

/* As sorted_position, among longs of the size of `value`. */
PORTABLE_LARGE i64 long_sorted_position(const u8 *longs, i64 count, Text value)
{
    i64 position = 0;
    for (; count > 1; count -= count / 2)
        if (long_order(text_make(longs + (position + count / 2) * text_size(value), text_size(value)),
                       value) <= 0)
            position += count / 2;
    return position;
}

/* Half words, so that division needs only 64 bits. The top one is not 0. */
typedef struct Magnitude {
    u32 count;
    u32 limbs[2 * MAX_LONG_WORDS + 2];
} Magnitude;

PORTABLE void magnitude_trim(Magnitude *size)
{
    while (size->count && !size->limbs[size->count - 1])
        size->count--;
}

PORTABLE_LARGE Magnitude long_magnitude(Text a)
{
    Magnitude size = {2 * long_words(a)};
    u64 sign = long_word(a, MAX_LONG_WORDS), carry = sign & 1;
    for (u32 i = 0; i < size.count; i++, carry >>= 32) {
        carry += (u32)((long_word(a, i / 2) ^ sign) >> i % 2 * 32);
        size.limbs[i] = (u32)carry;
    }
    magnitude_trim(&size);
    return size;
}

/* Returns the remainder. */
PORTABLE u32 magnitude_divide(Magnitude *size, u32 divisor)
{
    u64 rest = 0;
    for (u32 i = size->count; i-- > 0; rest %= divisor) {
        rest = rest << 32 | size->limbs[i];
        size->limbs[i] = (u32)(rest / divisor);
    }
    magnitude_trim(size);
    return (u32)rest;
}

/* By under 32 bits, into one limb more, which `count` leaves out. */
PORTABLE void magnitude_shift_left(Magnitude *size, u32 bits)
{
    u64 carry = 0;
    for (u32 i = 0; i <= size->count; i++, carry >>= 32) {
        carry |= i < size->count ? (u64)size->limbs[i] << bits : 0;
        size->limbs[i] = (u32)carry;
    }
}

/* Adds factor * `bottom` to its count of limbs and one more. Returns whether that went below zero. */
PORTABLE bool limbs_add_multiple(u32 *limbs, const Magnitude *bottom, i64 factor)
{
    i128 carry = 0;
    for (u32 i = 0; i <= bottom->count; i++, carry >>= 32) {
        carry += (i128)factor * (i < bottom->count ? bottom->limbs[i] : 0) + limbs[i];
        limbs[i] = (u32)carry;
    }
    return carry < 0;
}

typedef enum Rounding {
    ROUND_TO_ZERO,
    ROUND_HALF_AWAY,
    ROUND_DOWN,
    ROUND_UP,
} Rounding;

/* The detail is a Rounding. A zero b gives 0. Each limb is guessed from the top ones, at most 2 too high. */
PORTABLE_LARGE Text long_quotient(Text a, Text b, i64 shape, u64 *room)
{
    Magnitude top = long_magnitude(a), bottom = long_magnitude(b);
    u32 words = shape & 255, count = bottom.count;
    long_of(0, words, room);
    if (count == 0)
        return long_result(room, shape);
    u32 bits = 32 - bits_for(bottom.limbs[count - 1]);
    magnitude_shift_left(&top, bits);
    magnitude_shift_left(&bottom, bits);
    for (i32 at = (i32)top.count - (i32)count; at >= 0; at--) {
        u32 *limbs = top.limbs + at;
        u64 guess = ((u64)limbs[count] << 32 | limbs[count - 1]) / bottom.limbs[count - 1];
        guess = guess >> 32 ? 0xffffffff : guess;
        if (limbs_add_multiple(limbs, &bottom, -(i64)guess))
            for (; limbs[count]; guess--)
                limbs_add_multiple(limbs, &bottom, 1);
        if ((u32)at / 2 < words)
            room[at / 2] |= guess << at % 2 * 32;
    }
    top.count = count;
    bool is_negative = long_is_negative(a) != long_is_negative(b), goes_away;
    if (shape >> 8 == ROUND_HALF_AWAY) {
        magnitude_shift_left(&top, 1);
        goes_away = !limbs_add_multiple(top.limbs, &bottom, -1);
    } else {
        magnitude_trim(&top);
        goes_away = top.count && shape >> 8 == (is_negative ? ROUND_DOWN : ROUND_UP);
    }
    words_multiply_add(room, words, 1, goes_away);
    if (is_negative)
        words_negate(room, words);
    return long_result(room, shape);
}

/* Its leading 12 digits or more. `*scale` follows what is dropped. */
PORTABLE_LARGE i128 long_leading_part(Text a, i32 *scale)
{
    Magnitude size = long_magnitude(a);
    for (; size.count > 3; *scale -= 8)
        magnitude_divide(&size, 100000000);
    return (i128)((u128)size.limbs[2] << 64 | (u64)size.limbs[1] << 32 | size.limbs[0]);
}

PORTABLE i64 long_quotient_scale(Text a, i32 a_scale, Text b, i32 b_scale)
{
    i128 top = long_leading_part(a, &a_scale), bottom = long_leading_part(b, &b_scale);
    return quotient_scale(top, a_scale, bottom, b_scale);
}

#endif
