/* SQL values as nodes. Binding turns a program's expressions into these, now that the data is known. */
#ifndef STRATA_ENGINE_BIND_BOUND_H
#define STRATA_ENGINE_BIND_BOUND_H

#include "engine/cache/strings.h"
#include "engine/ir/node.h"

/* Operators on a dictionary of at most this many strings are worked out once for each string. */
#define SMALL_DICTIONARY 16384

typedef struct Bound {
    ValueType type;
    /* Exact: the digits at `scale`. Floats: a double's bits. Bytes: an id in `strings`, or without those a
     * Text. Booleans: 0 when NULL. */
    Node *value;
    Node *null;
    Node *display; /* the decimal places shown, at most `scale` */
    Node *error;   /* evaluating it would raise, or gives more than the engine can hold */
    u8 scale;
    const Strings *strings;
    const ProgramExpr *collation; /* the EXPR_COLLATE that orders it, if any */
} Bound;

typedef struct Binder {
    Graph graph;
    Query *query;
    Node *no;
    Node *yes;
    Node *raised; /* errors found since it was last taken */
} Binder;

void binder_start(Binder *binder, Query *query);
void binder_raise(Binder *binder, Node *error);
Node *binder_take_raised(Binder *binder);

/* `value`, raising if it is outside the range. */
Node *binder_fit(Binder *binder, Node *value, i128 min, i128 max);

/* Neither NULL nor failed. An exact one is an integer. */
Bound bound_plain(Binder *binder, ValueType type, Node *value);
Bound bound_null(Binder *binder, ValueType type);
Bound bound_constant(Binder *binder, ValueType type, const Rows *rows, const Value *value, u64 origin);

Bound bound_or_null(Binder *binder, Bound bound, Node *null);
Bound bound_substituted(Binder *binder, Bound bound); /* as node_substituted */
Bound bound_at_row(Binder *binder, Bound bound, Node *row);

/* The value's bytes, copied so that they are padded and last as long as the query. */
Text bound_copy_text(Binder *binder, const Rows *rows, const Value *value);

/* Gives values of one type the same scale or dictionary. */
void bounds_unify(Binder *binder, Bound *bounds, u32 count);

/* Unifies them so that equal values have equal ids, if they have ids. */
void bounds_unify_as_keys(Binder *binder, Bound *bounds, u32 count);

/* Of a unified bound: a node that compares as the value does, or for bytes is equal when it is. */
Node *bound_key(Binder *binder, const Bound *bound);

static inline bool bound_is_text(const Bound *bound)
{
    return bound->type == TYPE_BYTES && !bound->strings;
}

static inline bool is_float(ValueType type)
{
    return type == TYPE_FLOAT4 || type == TYPE_FLOAT8;
}

/* The Text of a value of TYPE_BYTES. */
Node *bound_text(Binder *binder, const Bound *bound);

#endif
