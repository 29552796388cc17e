/*
 * Values that hold a range of rows. Every row's bytes are written once, in order, and a range is a Text that
 * points among them until the query ends.
 */
#ifndef STRATA_ENGINE_OPS_WINDOW_LISTS_H
#define STRATA_ENGINE_OPS_WINDOW_LISTS_H

#include "engine/ops/window/neighbours.h"

/* EXPR_JOINED and EXPR_LIST. The operands are functions of the relation's rows. */
SqlValue list_joined(Neighbours *neighbours, const SqlValue *text, const SqlValue *separator, Range range);
SqlValue list_elements(Neighbours *neighbours, const SqlValue *value, const SqlValue *included, Range range);

#endif
