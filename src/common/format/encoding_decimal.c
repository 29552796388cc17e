/*
 * Floats that were written as short decimals, stored as their digits. A row counts only if dividing its
 * digits gives back every bit of its code; the others are listed whole. So the column's type need not be
 * known.
 */
#include <math.h>
#include <string.h>

#include "common/format/encoding.h"
#include "common/plane/vector.h"

#define SAMPLES 64
#define LARGEST_POWER 1000000000000000000ULL
#define LARGEST_DIGITS 0x1p53

static bool to_digits(i64 code, const CodesForm *form, i64 *digits)
{
    double value;
    if (form->single_precision) {
        u32 bits = float4_code_to_bits(code);
        float narrow;
        memcpy(&narrow, &bits, sizeof(narrow));
        value = narrow;
    } else {
        u64 bits = float8_code_to_bits(code);
        memcpy(&value, &bits, sizeof(value));
    }
    value *= (double)form->parameter;
    if (!(fabs(value) < LARGEST_DIGITS))
        return false;
    *digits = (i64)(value + copysign(0.5, value));
    return decimal_float_code((double)*digits, (double)form->parameter, form->single_precision) == code;
}

/* Tries the form's power on `count` rows spread over the chunk, and completes it. Returns their bytes. */
static u64 measure(const CodeProfile *profile, u32 count, CodesForm *form)
{
    i64 least = I64_MAX;
    i64 greatest = I64_MIN;
    form->value_count = 0;
    for (u64 i = 0, stride = profile->rows / count; i < count; i++) {
        i64 digits;
        if (to_digits(profile->codes[i * stride], form, &digits)) {
            least = digits < least ? digits : least;
            greatest = digits > greatest ? digits : greatest;
        } else {
            form->value_count++;
        }
    }
    form->reference = least <= greatest ? least : 0;
    form->residual_bits = least <= greatest ? bits_for(greatest - least) : 0;
    return (u64)count * form->residual_bits / 8 + form->value_count * (sizeof(u16) + sizeof(u64));
}

static bool decimal_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u32 samples = profile->rows < SAMPLES ? profile->rows : SAMPLES;
    if (samples == 0)
        return false;
    form->step = 1;
    form->value_bytes = sizeof(u64);

    CodesForm trial = *form;
    u64 best = ~0ULL;
    for (int single = 0; single <= 1; single++)
        for (u64 power = 1; power <= LARGEST_POWER; power *= 10) {
            trial.single_precision = single;
            trial.parameter = power;
            u64 bytes = measure(profile, samples, &trial);
            if (bytes < best) {
                best = bytes;
                *form = trial;
            }
        }
    if (form->value_count > samples / 2 || best * profile->rows > budget * samples)
        return false;
    measure(profile, profile->rows, form);
    return true;
}

static bool decimal_write(const CodeProfile *profile, CodesWriter *writer)
{
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        const i64 *codes = profile->codes + (u64)tile * TILE_ROWS;
        u64 residuals[TILE_ROWS] = {0};
        for (u32 row = 0, count = rows_in_tile(profile->rows, tile); row < count; row++) {
            i64 digits;
            if (to_digits(codes[row], writer->form, &digits))
                residuals[row] = digits - writer->form->reference;
            else
                writer_list_row(writer, row, codes[row]);
        }
        writer_end_tile(writer, tile, residuals);
    }
    return true;
}

/* Vector instructions convert only 32-bit integers. Both terms of the sum are exact, so it rounds alike. */
TILE_LOOP void divide_narrow(const u32 *restrict residuals, double reference, double power,
                             bool single_precision, u64 *restrict out)
{
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = decimal_float_code(reference + (i32)residuals[row], power, single_precision);
}

static void decimal_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    double power = (double)codes->parameter;
    if (codes->residual_bits < 32) {
        u32 residuals[TILE_ROWS];
        plane_unpack_tile(plane_tile(codes->residual, codes->residual_bits, tile), codes->residual_bits,
                          residuals);
        divide_narrow(residuals, (double)codes->reference, power, codes->single_precision, out);
    } else {
        decode_residuals(codes, tile, out);
        for (u32 row = 0; row < TILE_ROWS; row++)
            out[row] = decimal_float_code((double)(i64)(out[row] + codes->reference), power,
                                          codes->single_precision);
    }
    decode_listed_rows(codes, tile, out);
}

static bool decimal_accepts(const CodesForm *form)
{
    return form->parameter != 0 && form->step == 1 && fabs((double)form->reference) < LARGEST_DIGITS;
}

const EncodingMethod decimal_method = {.name = "decimal",
                                       .values = VALUES_LISTED,
                                       .least_ratio = 2,
                                       .least_saved_bits = 8,
                                       .plan = decimal_plan,
                                       .write = decimal_write,
                                       .decode_tile = decimal_decode_tile,
                                       .accepts = decimal_accepts};
