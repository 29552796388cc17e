/*
 * Parquet's old timestamps: a Julian day and its nanoseconds. Arrow makes microseconds of them without a word
 * about what it drops or wraps around, so they are read twice.
 */
#ifndef STRATA_ARROW_IO_INT96_H
#define STRATA_ARROW_IO_INT96_H

#include <unordered_map>

#include <arrow/array/data.h>
#include <parquet/column_reader.h>

#include "arrow_io/backend.h"

/* From what Arrow reads to what was meant, for the few values where they differ. */
using Int96Repairs = std::unordered_map<i64, i64>;

/* Reads a column chunk to its end. Throws for a value that would change. */
void int96_check(parquet::Int96Reader &column, Nanoseconds nanoseconds, Int96Repairs &repairs);

/* Changes the timestamps in and below the array, in place. */
void int96_repair(arrow::ArrayData &array, const Int96Repairs &repairs);

#endif
