/* Puts stored rows in order: keys become digits, digits are packed into words, and the rows are
 * moved last. */
#ifndef STRATA_ENGINE_OPS_SORT_SORT_H
#define STRATA_ENGINE_OPS_SORT_SORT_H

#include "engine/bind/relation.h"

#define MAX_SORTED_ROWS 0x7fffffff

/* For text, `rank` is a number that rises as it does; otherwise NULL. */
OrderKey order_key_of(Binder *binder, const SqlValue *column, Node *rank, SortKey key);

#define MAX_BYTES_IN_DIGITS ((MAX_KEY_DIGITS - 2) * sizeof(u64))

/* Strings that sort by their bytes, and are short enough for those to be their digits. */
typedef struct ShortBytes {
    Node *text;
    Node *size;
    Node *null;
    u32 shortest;
    u32 longest;
} ShortBytes;

OrderKey order_key_of_bytes(Binder *binder, const ShortBytes *bytes, SortKey key);

/* A digit takes only the bits of this range, so a caller may narrow it to what the rows really hold. */
typedef struct SortDigit {
    Node *value;
    Node *ignored; /* rows whose key is NULL agree in the value, which may lie outside the range */
    i64 min;
    i64 max;
} SortDigit;

/* Those that vary, the most significant first. */
SortDigit *sort_digits(Binder *binder, const Relation *relation, const OrderKey *keys, u32 key_count,
                       u32 *digit_count);

/* Returns the u32 positions of `rows` rows in order, or NULL if every order is right. */
Buffer *sort_describe(Binder *binder, u64 rows, const SortDigit *digits, u32 digit_count);

/* Copies the stored relation's rows at the first `count` positions, which keep its `order` if it has one.
 * The relation and the positions are used up. */
Relation *gather_describe(Binder *binder, const Relation *relation, Buffer *positions, u64 count);

#endif
