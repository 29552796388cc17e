/*
 * Numerics as scaled integers. This reads and writes PostgreSQL's on-disk form, which pg_upgrade keeps
 * fixed: one or two header words, then base-10000 digits, the first of which counts 10000^weight.
 */
#include "postgres.h"

#include "pg/table/column/column_form.h"

#define BASE 10000
#define BASE_DIGITS 4
#define MAX_BASE_DIGITS 12 /* of 39 decimal digits, wherever the point falls */

#define FORM_BITS 0xC000
#define LONG_NEGATIVE 0x4000
#define SHORT_FORM 0x8000
#define SPECIAL_FORM 0xC000
#define LONG_SCALE_BITS 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_MAX_SCALE 63
#define SHORT_WEIGHT_SIGN 0x40
#define SHORT_WEIGHT_BITS 0x3F

typedef struct NumericParts {
    bool negative;
    int scale;
    int weight;
    int count;
    const char *digits;
} NumericParts;

static const int16 small_powers[BASE_DIGITS] = {1, 10, 100, 1000};

i128 decimal_power(int exponent)
{
    Assert(exponent >= 0 && exponent <= CHUNK_MAX_SCALE);
    static i128 powers[CHUNK_MAX_SCALE + 1];
    if (powers[0] == 0)
        for (int i = 0; i <= CHUNK_MAX_SCALE; i++)
            powers[i] = i == 0 ? 1 : powers[i - 1] * 10;
    return powers[exponent];
}

static uint16 word_at(const char *words, int index)
{
    uint16 word;
    memcpy(&word, words + index * sizeof word, sizeof word);
    return word;
}

static bool split_numeric(const char *payload, Size size, NumericParts *parts)
{
    uint16 header = word_at(payload, 0);
    if ((header & FORM_BITS) == SPECIAL_FORM)
        return false;
    bool is_short = header & SHORT_FORM;
    int header_words = is_short ? 1 : 2;
    parts->negative = header & (is_short ? SHORT_NEGATIVE : LONG_NEGATIVE);
    parts->scale = is_short ? header >> SHORT_SCALE_SHIFT & SHORT_MAX_SCALE : header & LONG_SCALE_BITS;
    parts->weight =
        is_short ? (header & SHORT_WEIGHT_BITS) - (header & SHORT_WEIGHT_SIGN) : (int16)word_at(payload, 1);
    parts->count = (int)(size / sizeof header) - header_words;
    parts->digits = payload + header_words * sizeof header;
    return true;
}

static bool append_digits(i128 *value, i128 factor, int digits)
{
    return !__builtin_mul_overflow(*value, factor, value) && !__builtin_add_overflow(*value, digits, value);
}

bool numeric_payload_to_scaled(const char *payload, Size size, i128 *digits, int *scale)
{
    NumericParts parts;
    if (!split_numeric(payload, size, &parts) || parts.scale > CHUNK_MAX_SCALE)
        return false;

    /* The stored digits give value * 10^(scale - shift). The last of them may hold zeros past the scale. */
    int shift = (parts.weight + 1 - parts.count) * BASE_DIGITS + parts.scale;
    i128 value = 0;
    if (parts.count > 0) {
        if (shift <= -BASE_DIGITS || shift > CHUNK_MAX_SCALE)
            return false;
        int whole = shift < 0 ? parts.count - 1 : parts.count;
        for (int i = 0; i < whole; i++)
            if (!append_digits(&value, BASE, word_at(parts.digits, i)))
                return false;
        if (shift < 0 && !append_digits(&value, small_powers[BASE_DIGITS + shift],
                                        word_at(parts.digits, whole) / small_powers[-shift]))
            return false;
        if (shift > 0 && !append_digits(&value, decimal_power(shift), 0))
            return false;
    }
    *digits = parts.negative ? -value : value;
    *scale = parts.scale;
    return true;
}

bool numeric_to_scaled(Numeric value, i128 *digits, int *scale)
{
    const struct varlena *plain = PG_DETOAST_DATUM_PACKED(PointerGetDatum(value));
    return numeric_payload_to_scaled(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain), digits, scale);
}

/* Divides, by the machine's own instruction where that will do, and returns the remainder. */
static int16 take_digits(u128 *magnitude, uint16 divisor)
{
    u128 quotient = *magnitude >> 64 ? *magnitude / divisor : (u64)*magnitude / divisor;
    int16 remainder = (int16)(*magnitude - quotient * divisor);
    *magnitude = quotient;
    return remainder;
}

Numeric numeric_from_scaled(i128 digits, int scale)
{
    u128 magnitude = digits < 0 ? -(u128)digits : (u128)digits;
    int16 words[2 + MAX_BASE_DIGITS];
    int16 *end = words + lengthof(words), *first = end;
    int partial = scale % BASE_DIGITS;
    if (partial != 0 && magnitude != 0)
        *--first =
            (int16)(take_digits(&magnitude, small_powers[partial]) * small_powers[BASE_DIGITS - partial]);
    while (magnitude != 0)
        *--first = take_digits(&magnitude, BASE);

    int weight = first == end ? 0 : (int)(end - first) - 1 - (scale + BASE_DIGITS - 1) / BASE_DIGITS;
    while (end > first && end[-1] == 0)
        end--;
    if (scale <= SHORT_MAX_SCALE) {
        *--first = (int16)(SHORT_FORM | (digits < 0 ? SHORT_NEGATIVE : 0) | scale << SHORT_SCALE_SHIFT |
                           (weight & (SHORT_WEIGHT_SIGN | SHORT_WEIGHT_BITS)));
    } else {
        *--first = (int16)weight;
        *--first = (int16)((digits < 0 ? LONG_NEGATIVE : 0) | scale);
    }
    return (Numeric)DatumGetPointer(
        column_datum_from_bytes(-1, (char *)first, (end - first) * sizeof *first));
}
