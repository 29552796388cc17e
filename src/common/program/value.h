/* Values as they travel between a backend and the engine: parameters, fed rows, lookups and results. */
#ifndef STRATA_COMMON_PROGRAM_VALUE_H
#define STRATA_COMMON_PROGRAM_VALUE_H

#include "common/program/wire.h"

#define MAX_SCALE 38        /* of a value in 128 bits */
#define MAX_LONG_DIGITS 200 /* in all, of one that needs more; see rules/long_decimal.h */

/* A numeric that is not finite has the digits 0, and one of these for its scale. They are in its order. */
#define SCALE_BELOW_ALL (MAX_LONG_DIGITS + 1)
#define SCALE_ABOVE_ALL (MAX_LONG_DIGITS + 2)
#define SCALE_NAN (MAX_LONG_DIGITS + 3)

static inline bool scale_is_special(i128 scale)
{
    return scale > MAX_LONG_DIGITS;
}

typedef enum ValueType {
    TYPE_BOOL,
    TYPE_EXACT, /* integers, numerics, and dates and times as PostgreSQL counts them */
    TYPE_FLOAT4,
    TYPE_FLOAT8,
    TYPE_BYTES, /* text, and any other type by its stored bytes, without a varlena header */
    TYPE_COUNT
} ValueType;

typedef enum ValueState {
    VALUE_PRESENT,
    VALUE_NULL,
    VALUE_FAILED, /* it raised an error or does not fit: a row that reaches it declines the query */
} ValueState;

typedef struct Value {
    union {
        struct {
            u64 low; /* TYPE_EXACT is this 128-bit integer / 10^scale; TYPE_BOOL is 0 or 1 */
            i64 high;
        };
        double real; /* both float types */
        struct {
            u64 offset; /* in the rows' bytes */
            u64 length;
        };
    };
    u8 state;   /* ValueState */
    u8 scale;   /* also the number of digits shown */
    u8 is_long; /* the exact value is in the bytes, as a long with this many zeros more than it shows: */
    u8 hidden;
    u8 unused[4];
} Value;

typedef struct Rows {
    u64 count;
    u64 width;
    const Value *values; /* row by row */
    const char *bytes;
    u64 byte_count;
} Rows;

static inline i128 value_exact(const Value *value)
{
    return (i128)((u128)value->high << 64 | value->low);
}

static inline Value value_from_exact(i128 digits, u8 scale)
{
    return (Value){.low = (u64)digits, .high = (i64)(digits >> 64), .scale = scale};
}

/* Of a type that is not bytes: an exact value's digits at `scale`, of which it shows `shown`; or else its
 * bits. */
Value value_of_digits(ValueType type, i128 digits, u8 scale, u8 shown);

/* Likewise of a long, whose bytes lie at `offset`. */
static inline Value value_of_long(u64 offset, u64 size, u8 scale, u8 shown)
{
    if (scale_is_special(shown))
        return value_from_exact(0, shown);
    return (Value){
        .offset = offset, .length = size, .scale = shown, .is_long = true, .hidden = scale - shown};
}

/* Is it a possible exact value, as far as can be told without its bytes? */
bool exact_value_valid(const Value *value);

static inline const Value *rows_value(const Rows *rows, u64 row, u64 column)
{
    return &rows->values[row * rows->width + column];
}

/* Collects values row by row. Start from all zero but `width`; check `rows_builder_failed` at the end. */
typedef struct RowsBuilder {
    u64 width;
    u64 count;
    Writer values;
    Writer bytes;
} RowsBuilder;

void rows_add(RowsBuilder *builder, Value value);
void rows_add_bytes(RowsBuilder *builder, const void *bytes, u64 length);
void rows_add_long(RowsBuilder *builder, const void *words, u64 size, u8 scale, u8 shown);
void rows_end_row(RowsBuilder *builder);
bool rows_builder_failed(const RowsBuilder *builder);
Rows rows_built(const RowsBuilder *builder); /* points into the builder */
void rows_builder_free(RowsBuilder *builder);

void rows_write(Writer *writer, const Rows *rows);
u64 rows_written_size(const Rows *rows);

/* Points `rows` into the reader's bytes. Returns false if they run out. */
bool rows_read(Reader *reader, Rows *rows);

/* Are the column's states, scales and byte ranges valid for `type`? */
bool rows_column_valid(const Rows *rows, u64 column, ValueType type);

#endif
