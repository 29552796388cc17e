/*
 * Finds out what rows bring to an expression before the backend evaluates any of it. So PostgreSQL's code
 * never runs for a row that is deleted or that an earlier condition, such as row security's, has dropped.
 */
#ifndef STRATA_ENGINE_BIND_REACH_H
#define STRATA_ENGINE_BIND_REACH_H

#include "engine/bind/scope.h"

/* The rows of the parameter that `expr` names, or NULL if it is deferred and no row reaches it under the
 * scope's guards. It may have to wait for a pass, as bind_expr says, and then returns NULL too. */
const Rows *reach_param(BindScope *scope, const ProgramExpr *expr);

/* A pass over the rows that come to the expression being bound. It heeds the guards. */
Pass reach_rows(BindScope *scope);

/* In a join's condition, which of the two rows does the expression read? */
enum {
    READS_PROBING_ROW = 1,
    READS_JOINED_ROW = 2,
    HEEDS_REACH = 4, /* binding it asks which rows come */
};

/* Those flags for each of the program's expressions up to `last`, in the join of `input`. */
const u8 *reach_sides(Query *query, i32 input, const ProgramExpr *last);

#endif
