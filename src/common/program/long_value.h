/* Longs (see rules/long_decimal.h) on the host: from PostgreSQL's stored numerics, and to text. */
#ifndef STRATA_COMMON_PROGRAM_LONG_VALUE_H
#define STRATA_COMMON_PROGRAM_LONG_VALUE_H

#include "common/program/value.h"
#include "common/rules/long_decimal.h"

#define LONG_TEXT_BYTES (20 * MAX_LONG_WORDS + 4)

typedef struct Long {
    u64 words[MAX_LONG_WORDS + 1]; /* the last is padding */
    u32 whole_digits;              /* at most */
    u32 scale;
} Long;

/* With a spare bit, so that some values lie beyond all of that many digits. */
static inline u32 long_words_for(u32 digits)
{
    return (digits * 3322 / 1000 + 3) / 64 + 1;
}

static inline Text long_text(const Long *number, u32 words)
{
    return text_make(number->words, words * sizeof(u64));
}

/* Of a finite numeric's bytes after its varlena header. False if it may have over MAX_LONG_DIGITS. */
bool long_from_numeric(const void *stored, u64 size, Long *number);

Long long_from_digits(i128 digits, u32 scale);

/* Of an exact value that is present and finite. `bytes` are its rows'. */
Long long_from_value(const Value *value, const char *bytes);

/* To a scale that is no lower. */
void long_rescale(Long *number, u32 scale);

/* As numeric's output function writes it, with a terminator. */
void long_value_print(const Value *value, const char *bytes, char text[LONG_TEXT_BYTES]);

static inline bool value_needs_long(const Value *value)
{
    return value->is_long || magnitude(value_exact(value)) > (u128)EXACT_LIMIT;
}

#endif
