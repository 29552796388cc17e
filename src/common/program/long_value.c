#include "common/program/long_value.h"

#include <string.h>
#include <sys/param.h>

#include "common/rules/datums.h"

#define BILLION 1000000000

bool long_from_numeric(const void *stored, u64 size, Long *number)
{
    u8 padded[MAX_LONG_DIGITS / 2 + 8 + TEXT_PADDING] = {0};
    size = MIN(size, sizeof padded - TEXT_PADDING);
    Text text = text_make(memcpy(padded, stored, size), size);
    NumericHeader header = numeric_header(text);
    *number = (Long){.whole_digits = (u32)MAX(4 * (header.weight + 1), 0), .scale = header.shown};
    if (number->whole_digits + number->scale > MAX_LONG_DIGITS)
        return false;
    for (i64 at = header.size, left = 4 * (header.weight + 1) + header.shown; left > 0; at += 2, left -= 4) {
        u64 unit = (u64)power_of_ten(MIN(left, 4));
        words_multiply_add(number->words, MAX_LONG_WORDS, unit,
                           (u16)text_integer(text, at, 2) / (10000 / unit));
    }
    if (header.is_negative)
        words_negate(number->words, MAX_LONG_WORDS);
    return true;
}

static void count_digits(Long *number)
{
    Magnitude size = long_magnitude(long_text(number, MAX_LONG_WORDS));
    u32 bits = size.count ? 32 * (size.count - 1) + bits_for(size.limbs[size.count - 1]) : 0;
    number->whole_digits = MAX(digits_for_bits(bits), number->scale) - number->scale;
}

Long long_from_digits(i128 digits, u32 scale)
{
    Long number = {.scale = scale};
    long_of(digits, MAX_LONG_WORDS, number.words);
    count_digits(&number);
    return number;
}

Long long_from_value(const Value *value, const char *bytes)
{
    if (!value->is_long)
        return long_from_digits(value_exact(value), value->scale);
    Long number = {.scale = value->scale + value->hidden};
    long_scaled(text_make(bytes + value->offset, value->length), 0, MAX_LONG_WORDS, number.words);
    count_digits(&number);
    return number;
}

void long_rescale(Long *number, u32 scale)
{
    long_scaled(long_text(number, MAX_LONG_WORDS), scale - number->scale, MAX_LONG_WORDS, number->words);
    number->scale = scale;
}

void long_value_print(const Value *value, const char *bytes, char text[LONG_TEXT_BYTES])
{
    Text words = text_make(bytes + value->offset, value->length);
    Magnitude size = long_magnitude(words);
    u32 scale = value->scale + value->hidden, count = 0;
    u8 reversed[LONG_TEXT_BYTES] = {0};
    while (size.count)
        for (u32 rest = magnitude_divide(&size, BILLION), end = count + 9; count < end; rest /= 10)
            reversed[count++] = (u8)(rest % 10);
    for (count = MAX(count, scale + 1); count > scale + 1 && !reversed[count - 1];)
        count--;
    if (long_is_negative(words))
        *text++ = '-';
    while (count > value->hidden) {
        if (count == scale)
            *text++ = '.';
        *text++ = (char)('0' + reversed[--count]);
    }
    *text = 0;
}
