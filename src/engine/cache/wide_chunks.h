/*
 * A numeric column that 64-bit codes cannot hold is read as three columns of codes, at one scale. The value
 * is high * 2^64 + low, and its form is the digits that it shows, or MAX_LONG_DIGITS plus its NumericClass.
 * Where that is NUMERIC_TOO_LONG, a fourth column has each row as a long, followed by a word with its form.
 */
#ifndef STRATA_ENGINE_CACHE_WIDE_CHUNKS_H
#define STRATA_ENGINE_CACHE_WIDE_CHUNKS_H

#include "common/program/value.h"
#include "engine/cache/chunks.h"

typedef enum WidePiece {
    PIECE_LOW,
    PIECE_HIGH,
    PIECE_FORM,
    PIECE_LONG,
    PIECE_COUNT
} WidePiece;

/* Rows by their digits before the point and after it. It starts as zeros, and threads may add at the same
 * time. */
typedef struct DigitCounts {
    _Atomic u64 rows[MAX_SCALE + 1][MAX_SCALE + 1];
    _Atomic bool has_whole[MAX_LONG_DIGITS / 2 + 1]; /* of the rows that a long can hold */
    _Atomic bool has_shown[MAX_LONG_DIGITS / 2 + 1];
} DigitCounts;

void digit_counts_add(DigitCounts *counts, const Chunk *chunk);

typedef struct WideShape {
    u8 scale; /* the least at which the most rows fit two words */
    u8 long_scale;
    u8 long_digits;
} WideShape;

WideShape digit_counts_shape(const DigitCounts *counts);

/* Held and private, or NULL when out of memory. Any thread may call it. */
CacheEntry *wide_chunk_piece(Id128 key, const Chunk *chunk, WidePiece piece, WideShape shape);

#endif
