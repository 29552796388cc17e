/* The values of the columns that a file does not have. */
#ifndef STRATA_PG_LOAD_TARGET_DEFAULTS_H
#define STRATA_PG_LOAD_TARGET_DEFAULTS_H

#include "nodes/execnodes.h"

typedef struct Defaults {
    int count;
    int *columns; /* from 0 */
    ExprState **values;
    ExprContext *context;
} Defaults;

/* It starts with none, and lasts as long as CurrentMemoryContext. */
Defaults *defaults_create(Relation table, ExprContext *context);
void defaults_add(Defaults *defaults, int column, Expr *value);

/* Adds the table's own default for each column outside `supplied` that has one. */
void defaults_add_missing(Defaults *defaults, Relation table, const Bitmapset *supplied);

/* Sets those columns of a row, in CurrentMemoryContext. */
void defaults_fill(const Defaults *defaults, Datum *values, bool *nulls);

#endif
