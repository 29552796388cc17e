/* The rules of PostgreSQL's numeric type, on 128-bit scaled integers. For the host and the device. */
#ifndef STRATA_COMMON_RULES_DECIMAL_H
#define STRATA_COMMON_RULES_DECIMAL_H

#ifndef __cplusplus
#include <math.h>
#endif

#include "common/plane/portable.h"

/* Exact values stay within this, so that the sum of any two cannot wrap. */
#define EXACT_LIMIT (I128_MAX >> 1)

PORTABLE u128 magnitude(i128 value)
{
    return value < 0 ? -(u128)value : (u128)value;
}

PORTABLE u32 wide_bits_for(u128 value)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes u128 for 64 bits */
    return value >> 64 ? 64 + bits_for((u64)(value >> 64)) : bits_for((u64)value);
}

/* Any number of that many bits has at most this many decimal digits. */
PORTABLE u32 digits_for_bits(u32 bits)
{
    return bits * 30103 / 100000 + 1;
}

/* `exponent` is 0 to 38. */
PORTABLE i128 power_of_ten(i64 exponent)
{
    static const u64 powers[] = {1ULL,
                                 10ULL,
                                 100ULL,
                                 1000ULL,
                                 10000ULL,
                                 100000ULL,
                                 1000000ULL,
                                 10000000ULL,
                                 100000000ULL,
                                 1000000000ULL,
                                 10000000000ULL,
                                 100000000000ULL,
                                 1000000000000ULL,
                                 10000000000000ULL,
                                 100000000000000ULL,
                                 1000000000000000ULL,
                                 10000000000000000ULL,
                                 100000000000000000ULL,
                                 1000000000000000000ULL,
                                 10000000000000000000ULL};
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): callers keep it within 38 */
    return (i128)(exponent < 20 ? powers[exponent] : (u128)powers[19] * powers[exponent - 19]);
}

/* The product, or a value past EXACT_LIMIT with its sign. */
PORTABLE i128 saturating_multiply(i128 a, i128 b)
{
    u128 product = magnitude(a) * magnitude(b);
    if (wide_bits_for(magnitude(a)) + wide_bits_for(magnitude(b)) > 128 || product > (u128)I128_MAX)
        product = I128_MAX;
    return (a < 0) != (b < 0) ? -(i128)product : (i128)product;
}

PORTABLE u128 wide_divide(u128 a, u128 b)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): callers never divide by zero */
    return (a | b) >> 64 ? a / b : (u64)a / (u64)b;
}

/* The position and value of the leading base-10000 digit, as numeric stores it; zero has both 0. */
typedef struct LeadingDigit {
    i32 weight;
    u32 digit;
} LeadingDigit;

PORTABLE_LARGE LeadingDigit leading_digit(u128 digits, i32 scale)
{
    LeadingDigit leading = {0, 0};
    if (digits == 0)
        return leading;
    i32 place = (i32)(wide_bits_for(digits) * 1233 >> 12); /* log10(2) is about 1233 / 4096 */
    place -= digits < (u128)power_of_ten(place);
    leading.weight = (place - scale) >> 2;
    i32 below = 4 * leading.weight + scale;
    leading.digit =
        (u32)(below >= 0 ? wide_divide(digits, power_of_ten(below)) : digits * power_of_ten(-below));
    return leading;
}

/* The decimal places that give a quotient 16 significant digits, as numeric estimates them. */
PORTABLE i64 quotient_scale(i128 a, i32 a_scale, i128 b, i32 b_scale)
{
    LeadingDigit top = leading_digit(magnitude(a), a_scale);
    LeadingDigit bottom = leading_digit(magnitude(b), b_scale);
    return 16 - 4 * (top.weight - bottom.weight - (top.digit <= bottom.digit));
}

/* As rounded_quotient, of magnitudes whose product with the power of ten would not fit: by long division. */
PORTABLE_LARGE u128 stepwise_quotient(u128 top, u128 bottom, i64 exponent)
{
    i64 most_digits = (128 - wide_bits_for(bottom)) * 1233 >> 12;
    u128 quotient = top / bottom, remainder = top - quotient * bottom;
    while (exponent > 0) {
        i64 digits = exponent < most_digits ? exponent : most_digits;
        quotient = saturating_multiply((i128)quotient, power_of_ten(digits));
        if (digits == 0 || quotient > (u128)EXACT_LIMIT)
            return I128_MAX;
        remainder *= power_of_ten(digits);
        u128 more = remainder / bottom;
        quotient += more;
        remainder -= more * bottom;
        exponent -= digits;
        if (quotient > (u128)EXACT_LIMIT)
            return I128_MAX;
    }
    return quotient + (remainder >= bottom - remainder);
}

/* a * 10^exponent / b with halves rounded away from zero, or a value past EXACT_LIMIT. b is not 0. */
PORTABLE_LARGE i128 rounded_quotient(i128 a, i128 b, i64 exponent)
{
    if (exponent < -38)
        return I128_MAX;
    u128 top = exponent > 38 ? (u128)I128_MAX
                             : magnitude(exponent > 0 ? saturating_multiply(a, power_of_ten(exponent)) : a);
    u128 bottom = magnitude(exponent < 0 ? saturating_multiply(b, power_of_ten(-exponent)) : b);
    if (bottom > (u128)EXACT_LIMIT)
        return I128_MAX;
    i128 quotient = (i128)(top > (u128)EXACT_LIMIT ? stepwise_quotient(magnitude(a), bottom, exponent)
                                                   : wide_divide(top + bottom / 2, bottom));
    return (a < 0) != (b < 0) ? -quotient : quotient;
}

PORTABLE double wide_as_double(u128 value)
{
    return (double)(u64)(value >> 64) * 0x1p64 + (double)(u64)value;
}

/*
 * The floor of the root of value * 100^pairs, which must be below 2^170, and what remains of that number. A
 * float's root is so near that the remainder fits 128 bits, so products may wrap.
 */
PORTABLE_LARGE u128 floor_root(u128 value, i64 pairs, u128 *remainder)
{
    u128 unit = power_of_ten(2 * pairs);
    double guess = sqrt(wide_as_double(value) * wide_as_double(unit));
    u128 root = guess < 0x1p63 ? (u64)guess : (u128)(u64)(guess * 0x1p-24) << 24;
    i128 rest = (i128)(value * unit - root * root);
    i64 step = (i64)(wide_as_double(magnitude(rest)) / (2 * guess + 1));
    root += rest < 0 ? -(i128)step : (i128)step;
    for (rest = (i128)(value * unit - root * root); rest < 0; root--)
        rest += (i128)(2 * root - 1);
    for (; rest > (i128)(2 * root); root++)
        rest -= (i128)(2 * root + 1);
    *remainder = (u128)rest;
    return root;
}

/*
 * The square root of value * 10^exponent, rounded to an integer, or a value past EXACT_LIMIT. The value is
 * not negative, and ends in zeros enough for a negative exponent.
 */
PORTABLE_LARGE i128 rounded_root(i128 value, i64 exponent)
{
    u128 remainder = exponent < 0   ? value / power_of_ten(-exponent)
                     : exponent % 2 ? saturating_multiply(value, 10)
                                    : value;
    if (remainder > (u128)EXACT_LIMIT)
        return I128_MAX;
    i64 pairs = (170 - (i64)wide_bits_for(remainder)) * 3 / 20; /* 100 is under 2^(20 / 3) */
    pairs = exponent < 0 ? 0 : exponent / 2 < pairs ? exponent / 2 : pairs;
    pairs = pairs < 19 ? pairs : 19;
    u128 root = floor_root(remainder, pairs, &remainder);
    /* Each further pair of zeros gives a digit. The remainder is at most twice the root. */
    for (exponent -= 2 * pairs; exponent > 1; exponent -= 2) {
        if (root >> 120)
            return I128_MAX;
        remainder *= 100;
        for (root *= 10; remainder > 2 * root; root++)
            remainder -= 2 * root + 1;
    }
    return (i128)(root + (remainder > root));
}

/* The decimal places that are left of `scale` without trailing zeros. */
PORTABLE_LARGE i64 trimmed_scale(i128 digits, i64 scale)
{
    for (; scale > 0 && digits % 10 == 0; scale--)
        digits /= 10;
    return scale;
}

/* digits / 10^scale, correctly rounded to float8 or float4 as the C library's parser would round it. */
PORTABLE_LARGE double decimal_to_float(i128 digits, i64 scale, bool single)
{
    u128 top = magnitude(digits);
    u128 bottom = power_of_ten(scale);
    if (top == 0)
        return 0;
    if (!single && (top | bottom) >> 53 == 0)
        return (double)(i64)digits / (double)(i64)bottom;

    i32 exponent = (i32)wide_bits_for(top) - (i32)wide_bits_for(bottom);
    if (exponent > 0)
        bottom <<= exponent;
    else
        top <<= -exponent;
    i64 quotient = 0;
    for (int bit = 0; bit < 62; bit++, top <<= 1) {
        quotient = quotient << 1 | (top >= bottom);
        top -= top >= bottom ? bottom : 0;
    }
    quotient |= top != 0; /* a sticky bit, so that the conversion below rounds only once */

    union {
        u64 bits;
        double value;
    } unit;
    unit.bits = (u64)(1023 + exponent - 61) << 52;
    double value = (single ? (double)(float)quotient : (double)quotient) * unit.value;
    return digits < 0 ? -value : value;
}

/* float_to_decimal gives digits * 64 + places + PLACES_BIAS, where a negative `places` stands for zeros. */
#define PLACES_BIAS 16
#define PLACES_IMPOSSIBLE 47

/* A double as printf's %g shows it to `precision` (6 to 15) digits, if it is zero or from 2^-26 to 2^50. */
PORTABLE_LARGE i64 float_to_decimal(i64 bits, i64 precision)
{
    i32 exponent = (i32)(bits >> 52 & 2047) - 1023;
    if ((u64)bits << 1 == 0)
        return PLACES_BIAS;
    if (exponent < -26 || exponent >= 50)
        return PLACES_BIAS + PLACES_IMPOSSIBLE;
    u64 mantissa = (u64)bits << 12 >> 12 | 1ULL << 52;
    i64 places = precision - (exponent * 1233 >> 12);
    u128 top, bottom;
    do {
        places--;
        top = mantissa * (u128)power_of_ten(places > 0 ? places : 0);
        bottom = (u128)power_of_ten(places < 0 ? -places : 0) << (52 - exponent);
    } while (top >= bottom * (u128)power_of_ten(precision));
    u64 digits = (u64)(places >= 0 ? top >> (52 - exponent) : top / bottom);
    digits += 2 * (top - digits * bottom) + (digits & 1) > bottom;
    for (; places > 0 && digits % 10 == 0; places--)
        digits /= 10;
    return (bits < 0 ? -(i64)digits : (i64)digits) * 64 + places + PLACES_BIAS;
}

#endif
