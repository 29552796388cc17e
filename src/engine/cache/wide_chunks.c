#include "engine/cache/wide_chunks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/program/long_value.h"
#include "common/rules/operations.h"
#include "common/rules/runtime.h"

typedef struct WideNumber {
    NumericClass class;
    i128 digits;
    u32 shown;
} WideNumber;

static WideNumber read_row(const Chunk *chunk, const ChunkReader *reader, u32 row)
{
    WideNumber number = {NUMERIC_FINITE};
    if (chunk_summary(chunk)->kind == CHUNK_BYTES) {
        number.class = read_numeric(chunk_text(reader, row), EXACT_LIMIT, &number.digits, &number.shown);
        return number;
    }
    number.shown = MIN(chunk_display_scale(reader, row), reader->scale);
    number.digits = codes_get(&reader->codes, row) / (i128)power_of_ten(reader->scale - number.shown);
    return number;
}

/* Of a row that is finite. Half of a long's digits are for each side of the point. */
static bool read_long(const ChunkReader *reader, u32 row, WideNumber wide, Long *number)
{
    if (wide.class == NUMERIC_FINITE) {
        *number = long_from_digits(wide.digits, wide.shown);
        return true;
    }
    Text stored = chunk_text(reader, row);
    return long_from_numeric(text_bytes(stored), text_size(stored), number) &&
           MAX(number->whole_digits, number->scale) <= MAX_LONG_DIGITS / 2;
}

static void note_long_digits(DigitCounts *counts, u32 whole, u32 shown)
{
    if (!counts->has_whole[whole] || !counts->has_shown[shown])
        counts->has_whole[whole] = counts->has_shown[shown] = true;
}

void digit_counts_add(DigitCounts *counts, const Chunk *chunk)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    u32 own[MAX_SCALE + 1][MAX_SCALE + 1] = {0};
    for (u32 row = 0; row < chunk_summary(chunk)->rows; row++) {
        WideNumber number =
            chunk_is_null(&reader, row) ? (WideNumber){NUMERIC_NOT_A_NUMBER} : read_row(chunk, &reader, row);
        Long longer;
        if (number.class == NUMERIC_TOO_LONG && read_long(&reader, row, number, &longer))
            note_long_digits(counts, longer.whole_digits, longer.scale);
        if (number.class != NUMERIC_FINITE)
            continue;
        u32 digits = wide_bits_for(magnitude(number.digits)) * 3 / 10;
        digits += magnitude(number.digits) >= (u128)power_of_ten(digits);
        own[digits - MIN(digits, number.shown)][number.shown]++;
    }
    for (u32 whole = 0; whole <= MAX_SCALE; whole++)
        for (u32 shown = 0; shown <= MAX_SCALE; shown++)
            if (own[whole][shown]) {
                counts->rows[whole][shown] += own[whole][shown];
                note_long_digits(counts, whole, shown);
            }
}

static u8 best_scale(const DigitCounts *counts)
{
    u64 most = 0;
    u32 best = 0;
    for (u32 scale = 0; scale < MAX_SCALE; scale++) {
        u64 fitting = 0;
        for (u32 whole = 0; whole + scale <= MAX_SCALE; whole++)
            for (u32 shown = 0; shown <= scale; shown++)
                fitting += counts->rows[whole][shown];
        best = fitting > most ? scale : best;
        most = MAX(most, fitting);
    }
    return (u8)best;
}

WideShape digit_counts_shape(const DigitCounts *counts)
{
    u8 whole = 1, shown = 0;
    for (u8 digits = 1; digits <= MAX_LONG_DIGITS / 2; digits++) {
        whole = counts->has_whole[digits] ? digits : whole;
        shown = counts->has_shown[digits] ? digits : shown;
    }
    return (WideShape){best_scale(counts), shown, whole + shown};
}

static i64 piece_of(WideNumber number, WidePiece piece, u8 scale)
{
    bool fits = number.class == NUMERIC_FINITE && number.shown <= scale;
    i128 digits = fits ? saturating_multiply(number.digits, power_of_ten(scale - number.shown)) : 0;
    if (number.class == NUMERIC_FINITE && (!fits || magnitude(digits) > (u128)EXACT_LIMIT)) {
        number.class = NUMERIC_TOO_LONG;
        digits = 0;
    }
    if (piece == PIECE_FORM)
        return number.class == NUMERIC_FINITE ? number.shown : MAX_LONG_DIGITS + number.class;
    return piece == PIECE_LOW ? (i64)digits : (i64)((digits - (i64)digits) >> 64);
}

static void write_long(const Chunk *chunk, const ChunkReader *reader, u32 row, WideShape shape, i64 *out)
{
    u32 words = long_words_for(shape.long_digits);
    WideNumber wide = read_row(chunk, reader, row);
    Long number;
    out[words] = MAX_LONG_DIGITS + wide.class;
    if ((wide.class != NUMERIC_FINITE && wide.class != NUMERIC_TOO_LONG) ||
        !read_long(reader, row, wide, &number))
        return;
    out[words] = number.scale;
    long_rescale(&number, shape.long_scale);
    memcpy(out, number.words, words * sizeof *out);
}

CacheEntry *wide_chunk_piece(Id128 key, const Chunk *chunk, WidePiece piece, WideShape shape)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    u64 rows = chunk_summary(chunk)->rows,
        stride = piece == PIECE_LONG ? long_words_for(shape.long_digits) + 1 : 1;
    i64 *words = calloc(rows + 1, stride * sizeof(i64) + sizeof(u32) + sizeof(bool));
    if (!words)
        return NULL;
    u32 *offsets = (u32 *)(words + rows * stride);
    bool *nulls = (bool *)(offsets + rows + 1);
    for (u32 row = 0; row < rows; row++) {
        nulls[row] = chunk_is_null(&reader, row);
        offsets[row + 1] = (u32)((row + 1) * stride * sizeof(i64));
        if (!nulls[row] && piece == PIECE_LONG)
            write_long(chunk, &reader, row, shape, words + row * stride);
        else if (!nulls[row])
            words[row] = piece_of(read_row(chunk, &reader, row), piece, shape.scale);
    }
    ColumnValues values = {piece == PIECE_LONG ? CHUNK_BYTES : CHUNK_CODES,
                           (u32)rows,
                           reader.nulls ? nulls : NULL,
                           words,
                           .offsets = offsets,
                           .bytes = (const char *)words};
    CacheEntry *entry = entry_of_codes(key, &values, &(EncodeOptions){0});
    free(words);
    return entry;
}
