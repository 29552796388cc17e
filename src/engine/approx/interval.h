/* What the parts of an approximate pipeline share while it is being bound. */
#ifndef STRATA_ENGINE_APPROX_INTERVAL_H
#define STRATA_ENGINE_APPROX_INTERVAL_H

#include "engine/bind/expr.h"

/*
 * What is known of an expression's value for a row: unless it is NULL, it lies between `low` and `high`.
 * For a boolean, `high` thus says that it may be true and `low` that it is not false. Both are 0 if `null`.
 */
typedef struct Interval {
    ValueType type;
    u8 scale;
    bool exact; /* nothing was approximated, so the ordinary binding reads no more than this */
    Node *low;
    Node *high;
    Node *null; /* it surely is */
    Node *may_be_null;
    Node *error; /* set for every row that would raise, and perhaps for others */
} Interval;

typedef struct IntervalBinder {
    BindScope *scope;
    Binder *binder;
    ScanColumn *columns;    /* of the table that is scanned, if any */
    const Interval **known; /* by expression */
    /* A column that anything needs exactly is read exactly everywhere, which costs nothing more. */
    bool *needs_column;
    bool tests_cells[PROGRAM_MAX_STEPS + 1]; /* by input: may its join go by the key's approximation? */
    const Interval *matches[PROGRAM_MAX_STEPS + 1]; /* by input: EXPR_MATCHED, of the joins that did */
} IntervalBinder;

/* Fills in `needs_column` and `tests_cells`. It may have to wait, as bind_expr does. */
void find_exact_uses(IntervalBinder *intervals, const Pipeline *pipeline);

/* Otherwise its operands are needed exactly. */
bool has_interval_rule(const Program *program, const ProgramExpr *expr);

/* It may have to wait, as bind_expr does. */
Interval bind_interval(IntervalBinder *intervals, i32 index);

/* A number's ends, given its operands' and as if none were NULL. Raises through the binder. */
Interval interval_arithmetic(Binder *binder, const ProgramExpr *expr, const Interval *operands);

Interval interval_of_value(SqlValue sql);

/* One of the interval's ends, neither NULL nor failed. */
SqlValue interval_end(Binder *binder, const Interval *interval, Node *end);

/* Gives both the same scale. */
void intervals_unify(Binder *binder, Interval *a, Interval *b);

/* The lesser or the greater of two values of `type`, at one scale. */
Node *outer_value(Binder *binder, ValueType type, Node *a, Node *b, bool greater);

static inline Node *surely_true(Binder *binder, const Interval *condition)
{
    return node_and_not(&binder->graph, condition->low, condition->may_be_null);
}

#endif
