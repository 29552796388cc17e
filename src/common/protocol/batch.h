/*
 * Some rows of a result, column by column. On the wire a batch is its count of rows and of columns; then for
 * each column a ColumnHeader, and those of its arrays that it has, in the order of BatchColumn's fields.
 */
#ifndef STRATA_COMMON_PROTOCOL_BATCH_H
#define STRATA_COMMON_PROTOCOL_BATCH_H

#include "common/program/value.h"

/* A batch ends with the row that reaches this size. */
#define BATCH_BYTES (2 << 20)

typedef struct ColumnHeader {
    u8 type;    /* ValueType */
    u8 is_wide; /* an exact value takes two words, the low one first */
    u8 has_nulls;
    u8 has_scales; /* otherwise all values have `scale` */
    u8 scale;
    u8 is_long; /* exact values lie as bytes do, all with this scale: */
    u8 long_scale;
    u8 unused;
} ColumnHeader;

typedef struct BatchColumn {
    ColumnHeader header;
    const u8 *nulls;
    const u8 *scales;
    const u64 *words; /* as a Value has them; for bytes, where each starts, and then where the last ends */
    const char *bytes;
} BatchColumn;

/* Points `column` into the reader's bytes, and checks it. False if it is short or invalid. */
bool batch_column_read(Reader *reader, u64 rows, BatchColumn *column);

/* An offset counts from the column's `bytes`. */
static inline Value batch_value(const BatchColumn *column, u64 row)
{
    if (column->nulls && column->nulls[row])
        return (Value){.state = VALUE_NULL};
    const u64 *word = column->words + (row << column->header.is_wide);
    if (column->header.type == TYPE_BYTES)
        return (Value){.offset = word[0], .length = word[1] - word[0]};
    u8 shown = column->scales ? column->scales[row] : column->header.scale;
    if (column->header.is_long)
        return value_of_long(word[0], word[1] - word[0], column->header.long_scale, shown);
    return (Value){
        .low = word[0], .high = column->header.is_wide ? (i64)word[1] : (i64)word[0] >> 63, .scale = shown};
}

#endif
