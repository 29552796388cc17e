/* SQL values as nodes. Binding turns a program's expressions into these, now that the data is known. */
#ifndef STRATA_ENGINE_BIND_SQL_VALUE_H
#define STRATA_ENGINE_BIND_SQL_VALUE_H

#include "engine/cache/strings.h"
#include "engine/cache/symbols.h"
#include "engine/ir/job.h"

/* Operators on a dictionary of at most this many strings are worked out once for each string. */
#define SMALL_DICTIONARY 16384

typedef struct SqlValue {
    ValueType type;
    /* Exact: the digits at `scale`, as an integer or as a long. Floats: a double's bits. Bytes: an id in
     * `strings`, or without those a Text, which holds codes if there are `symbols`. Booleans: 0 when NULL. */
    Node *value;
    Node *null;
    Node *display; /* the decimal places shown, at most `scale`; or a special scale, as in a Value */
    Node *error;   /* evaluating it would raise, or gives more than the engine can hold */
    u8 scale;
    const Strings *strings;
    const ProgramExpr *collation; /* the EXPR_COLLATE that orders it, if any */
    const Symbols *symbols;
    u8 long_digits; /* if it is a long: the most that it has */
} SqlValue;

/* Strings that are told apart by a number, so that a function of them can be a table. */
typedef struct Basis {
    Node *id;
    Node *null;
    struct Domain *domain; /* optional: `id` is a position in this */
    struct Basis *next;
} Basis;

typedef struct Binder {
    Graph graph;
    Query *query;
    Job job;      /* what has been described since the scheduler last ran */
    i32 last_use; /* the last stage that reads what the one being bound yields */
    Node *no;
    Node *yes;
    Basis *bases;
    bool lengthens; /* an exact value that might overflow becomes a long, where otherwise such a row fails */
    Node *raised;   /* errors found since it was last taken */
} Binder;

void binder_start(Binder *binder, Query *query);

/* Where the rows of the stage that is being bound belong. */
static inline BufferKind binder_rows_kind(const Binder *binder)
{
    return binder->last_use == WHOLE_QUERY && !binder->query->request->store.target ? BUFFER_OUTBOUND
                                                                                    : BUFFER_STREAMED;
}

void binder_raise(Binder *binder, Node *error);
Node *binder_take_raised(Binder *binder);

/* `value`, raising if it is outside the range. */
Node *binder_fit(Binder *binder, Node *value, i128 min, i128 max);

/* Neither NULL nor failed. An exact one is an integer. */
SqlValue sql_plain(Binder *binder, ValueType type, Node *value);
SqlValue sql_null(Binder *binder, ValueType type);
SqlValue sql_constant(Binder *binder, ValueType type, const Rows *rows, const Value *value, u64 origin);

SqlValue sql_or_null(Binder *binder, SqlValue sql, Node *null);
SqlValue sql_substituted(Binder *binder, SqlValue sql); /* as node_substituted */
SqlValue sql_at_row(Binder *binder, SqlValue sql, Node *row);

/* The value's bytes, copied so that they are padded and last as long as the query. */
Text sql_copy_text(Binder *binder, const Rows *rows, const Value *value);

/* Of a unified value: a node that compares as the value does, or for a Text is equal when it is. */
Node *sql_key(Binder *binder, const SqlValue *sql);

/* Is it NaN or an infinity, unless it is NULL? */
Node *sql_is_special(Binder *binder, const SqlValue *sql);

/* The same value, which fails for those. */
SqlValue sql_finite(Binder *binder, SqlValue sql);

/* Likewise, and as an integer of 128 bits, which fails for a long that does not fit. */
SqlValue sql_short(Binder *binder, SqlValue sql);

/* The most digits that an exact value has. */
u32 sql_digits(const SqlValue *sql);

/* Must a result that may have so many digits be a long? If only a careful run would say so, this asks for
 * one. */
bool binder_needs_long(Binder *binder, u32 digits);

/* An exact value as a long, at a scale that is no lower. If that takes too many digits, every row fails. */
SqlValue sql_long(Binder *binder, SqlValue sql, u32 scale, u32 digits);

/* `digits`, which rise as the finite values do, with those in their places at the ends. */
Node *sql_with_specials(Binder *binder, const SqlValue *sql, Node *digits);

static inline bool sql_lies_as_bytes(const SqlValue *sql)
{
    return sql->type == TYPE_BYTES || sql->long_digits;
}

static inline bool sql_is_text(const SqlValue *sql)
{
    return sql_lies_as_bytes(sql) && !sql->strings;
}

static inline bool sql_may_be_special(const SqlValue *sql)
{
    return scale_is_special(sql->display->max);
}

static inline bool is_float(ValueType type)
{
    return type == TYPE_FLOAT4 || type == TYPE_FLOAT8;
}

/* The Text of a value of TYPE_BYTES, decoded. */
Node *sql_text(Binder *binder, const SqlValue *sql);

/* The same for an operator to read. The id under a NULL may be any string's, even a hidden row's; this is
 * not. */
Node *sql_operand_text(Binder *binder, const SqlValue *sql);

static inline bool sql_is_constant_text(const SqlValue *sql)
{
    return sql->strings && node_is_constant(sql->value);
}

static inline Text sql_constant_text(const SqlValue *sql)
{
    return sql->strings->texts[sql->value->min];
}

static inline bool sql_is_costly(const SqlValue *sql)
{
    return sql->value->is_costly || sql->null->is_costly || sql->error->is_costly || sql->display->is_costly;
}

Node *text_size_node(Graph *graph, Node *text);
Node *empty_text_node(Graph *graph);

/* An operation that gives a tagged Text: the plain Text, and the tag, which lies from `min` to `max`. */
Node *untagged_node(Graph *graph, Node *tagged);
Node *tag_node(Graph *graph, Node *tagged, i32 min, i32 max);

#endif
