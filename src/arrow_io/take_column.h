/* Makes an Arrow array of a batch's column. */
#ifndef STRATA_ARROW_IO_TAKE_COLUMN_H
#define STRATA_ARROW_IO_TAKE_COLUMN_H

#include "arrow_io/shape.h"

/* The array has field_of()'s type, and may point into the body. */
std::shared_ptr<arrow::Array> take_column(Reader &body, const Shape &shape, int64_t rows);

#endif
