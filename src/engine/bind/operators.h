/*
 * The operators that are NULL whenever an operand is. Each computes its value as if none were, and raises
 * through the binder; the caller adds the operands' NULLs and errors.
 */
#ifndef STRATA_ENGINE_BIND_OPERATORS_H
#define STRATA_ENGINE_BIND_OPERATORS_H

#include "engine/bind/sql_value.h"

/* Any of those below that take an `expr`, as it says. */
SqlValue apply_strict(Binder *binder, const ProgramExpr *expr, SqlValue *args);

SqlValue bind_exact(Binder *binder, const ProgramExpr *expr, SqlValue *args);

/* EXPR_ROUND to EXPR_CEIL of args[0] / args[1], to args[2] places. */
SqlValue bind_rounded_quotient(Binder *binder, ExprKind kind, const SqlValue *args);

SqlValue bind_float_as_decimal(Binder *binder, const SqlValue *from);
SqlValue bind_integer(Binder *binder, const ProgramExpr *expr, const SqlValue *args);
SqlValue bind_float(Binder *binder, const ProgramExpr *expr, const SqlValue *args);
SqlValue bind_conversion(Binder *binder, ValueType type, const SqlValue *from);
SqlValue bind_string(Binder *binder, const ProgramExpr *expr, const SqlValue *args);
SqlValue bind_search(Binder *binder, const ProgramExpr *expr, const SqlValue *args);
SqlValue bind_datum(Binder *binder, const ProgramExpr *expr, const SqlValue *args);
SqlValue bind_comparison(Binder *binder, ExprKind kind, const SqlValue *a, const SqlValue *b);

/* OP_TEXT_EQUAL or OP_TEXT_LESS. */
Node *bind_string_test(Binder *binder, Op op, const SqlValue *a, const SqlValue *b);

/* This one handles NULLs and errors itself. */
SqlValue bind_membership(Binder *binder, const SqlValue *value, const Rows *list);

Node *float_is_finite(Binder *binder, Node *bits);

/* Rounds a double to float4, raising if it overflows or vanishes. */
Node *float_to_single(Binder *binder, Node *bits);

#endif
