/* Puts a column of any type into a batch. */
#ifndef STRATA_ARROW_IO_PUT_COLUMN_H
#define STRATA_ARROW_IO_PUT_COLUMN_H

#include "arrow_io/selection.h"
#include "arrow_io/shape.h"

/* The array's offsets and indices must be valid. A Failure's row is an index of the selection. */
void put_column(Writer &body, const Selection &rows, const Shape &shape);

#endif
