/* Binds the expressions that read other rows of the scanned stage, EXPR_AT to EXPR_LIST. */
#ifndef STRATA_ENGINE_OPS_WINDOW_WINDOW_H
#define STRATA_ENGINE_OPS_WINDOW_WINDOW_H

#include "engine/bind/scope.h"
#include "engine/ops/window/neighbours.h"

/* It may have to wait, as bind_expr says. */
SqlValue bind_window(BindScope *scope, Neighbours *neighbours, const ProgramExpr *expr);

#endif
