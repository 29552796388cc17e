/* A node's values within stored rows, in as few bits as its range allows: none if it is constant. */
#ifndef STRATA_ENGINE_BIND_FIELD_H
#define STRATA_ENGINE_BIND_FIELD_H

#include "engine/ir/node.h"

#define WIDE_BYTES 16

/* It lies in the word of `width` bytes at `offset`. A word with one field may hold the value as it is. */
typedef struct Field {
    i128 min;
    i128 max;
    u32 offset;
    u32 width;
    u32 place; /* the bit_place of value - min, or 0 for the value as it is */
} Field;

/* Places fields whose ranges are set. Returns the size of a row. */
u32 fields_lay_out(Query *query, Field **fields, u32 count);

static inline i128 field_read(const Field *field, const char *row)
{
    i128 value = field->min;
    if (field->width == WIDE_BYTES)
        memcpy(&value, row + field->offset, sizeof value);
    else if (field->width)
        value = word_field(row + field->offset, field->width, field->place, (i64)field->min);
    return value;
}

/* For values that fit 64 bits. */
void field_read_many(const Field *field, const char *rows, u64 stride, u64 count, i64 *out);

/* The row starts as zeros. */
void field_write(const Field *field, char *row, i128 value);

/* The value of a field that is not constant, in the row at `address`. */
Node *field_load(Graph *graph, const Field *field, Node *address);

/* What the field adds to its word, by OR. */
Node *field_bits(Graph *graph, const Field *field, Node *value);

#endif
