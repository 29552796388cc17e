/* Binds a program's expressions. */
#ifndef STRATA_ENGINE_BIND_EXPR_H
#define STRATA_ENGINE_BIND_EXPR_H

#include "engine/bind/scope.h"

/*
 * If it has to know what rows bring to some part, it adds a pass to the binder's job and marks that as
 * awaited. The result is then a stand-in, which must not be used: have the job run, and call again.
 */
SqlValue bind_expr(BindScope *scope, i32 index);

/* Likewise for an operand, but without the scope's `tabulate`, so that more may be done to it first. */
SqlValue bind_operand(BindScope *scope, const ProgramExpr *expr, i32 position);

/* Binds each of the listed expressions. True if none has to wait, so that bind_expr will not. */
bool bind_ahead(BindScope *scope, const i32 *indexes, i32 count);

/*
 * PostgreSQL tests the parts of a condition that read no column before any row, and so raises their errors
 * even if there is none. This evaluates them likewise, and returns false at the first that is not true.
 */
bool bind_constant_conditions(Binder *binder, i32 condition);

/* Call when a leaf's meaning changes. */
void scope_forget(BindScope *scope);

/* The one row of a parameter that is needed whatever the rows. */
SqlValue bind_param(Binder *binder, i64 param, ValueType type);

#endif
