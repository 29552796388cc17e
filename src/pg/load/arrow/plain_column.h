/* Converts a whole column into the codes or bytes that a chunk is made from, with no datum in between. */
#ifndef STRATA_PG_LOAD_ARROW_PLAIN_COLUMN_H
#define STRATA_PG_LOAD_ARROW_PLAIN_COLUMN_H

#include "common/format/chunk.h"
#include "pg/load/arrow/conversion.h"

/*
 * Returns false if it has no such way, or any value is in doubt: conversion_value() then has the last word.
 * `values` may point into the column, or into CurrentMemoryContext.
 */
bool plain_column_convert(const Conversion *conversion, const FileColumn *column, ColumnValues *values);

#endif
