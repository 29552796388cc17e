/* Puts a column of a type that has no children into a batch. */
#ifndef STRATA_ARROW_IO_PUT_SCALARS_H
#define STRATA_ARROW_IO_PUT_SCALARS_H

#include "arrow_io/selection.h"
#include "arrow_io/shape.h"

/* The ExchangeColumn and the NULLs, with which every column starts. */
void put_column_start(Writer &body, const Selection &rows, bool as_bytes);

void put_scalars(Writer &body, const Selection &rows, const Shape &shape);

#endif
