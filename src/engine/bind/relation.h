/* Sets of rows in a device's memory: what stages yield, and what the backend feeds in. */
#ifndef STRATA_ENGINE_BIND_RELATION_H
#define STRATA_ENGINE_BIND_RELATION_H

#include "engine/bind/field.h"
#include "engine/bind/sql_value.h"

enum {
    FIELD_VALUE,
    FIELD_NULL,
    FIELD_DISPLAY,
    FIELD_ERROR,
    FIELDS_PER_COLUMN
};

typedef struct StoredColumn {
    SqlValue form; /* all but its nodes */
    Field fields[FIELDS_PER_COLUMN];
} StoredColumn;

/* Row by row, so that a join finds all of a row's payload in one place. */
typedef struct StoredRows {
    Buffer *buffer;
    u64 count;
    u32 stride;
    u32 width;
    StoredColumn *columns;
} StoredRows;

#define MAX_KEY_DIGITS (1 + MAX_LONG_WORDS)

/* One key of an order. Rows are in order of the digits, and tie in the key if they are equal in all
 * of them. */
typedef struct OrderKey {
    SortKey key;
    Node *digits[MAX_KEY_DIGITS]; /* narrow functions of OP_ROW; the first tells NULLs apart */
    u32 digit_count;
    bool by_position; /* the later digits read a table of ranks at OP_ROW, beside the row itself */
} OrderKey;

/* Columns are functions of OP_ROW, and can be read at any position, whether or not a row is present there. */
typedef struct Relation {
    u64 positions;
    u64 most_rows;
    Node *present;
    SqlValue *columns;
    u32 width;
    const StoredRows *stored; /* set if the relation is exactly these, or their first `width` columns */
    const OrderKey *order;    /* optional; it is then stored, with its rows in that order */
    u32 order_count;
} Relation;

/* Places the fields and sets the stride, given each field's range. */
void stored_rows_lay_out(Query *query, StoredRows *rows);

Relation *relation_of_stored(Binder *binder, const StoredRows *rows);

/* Can its rows be taken as they lie in `stored`, with no pass to gather or check them? */
bool relation_is_stored(const Relation *relation);

/* Rows from the backend in stored form, in the host's cache under `key`, or private if that is none. */
typedef struct Imported Imported;
Imported *rows_import(Binder *binder, Id128 key, const Rows *rows, const i32 *types, u32 width);
Relation *relation_of_imported(Binder *binder, Imported *imported);

#endif
