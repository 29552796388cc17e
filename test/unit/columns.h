/* Generated columns, and the check that a chunk gives one back through every reader. */
#ifndef STRATA_TEST_COLUMNS_H
#define STRATA_TEST_COLUMNS_H

#include "common/format/chunk_cursor.h"

typedef enum Shape {
    SHAPE_RANDOM,
    SHAPE_SORTED,
    SHAPE_CLUSTERED,
    SHAPE_RUNS,
    SHAPE_FEW_VALUES,
    SHAPE_OUTLIERS,
    SHAPE_NEARLY_CONSTANT,
    SHAPE_MULTIPLES,
    SHAPE_FLOAT8,
    SHAPE_FLOAT4,
    SHAPE_COUNT,
} Shape;

typedef enum NullShare {
    NULL_NONE,
    NULL_FEW,
    NULL_SOME,
    NULL_MOST,
    NULL_ALL,
    NULL_SHARE_COUNT,
} NullShare;

/* A generated column lasts until the next one. NULL rows hold rubbish. */
ColumnValues column_of_codes(u32 rows, Shape shape, u32 width, NullShare nulls);
ColumnValues column_of_strings(u32 rows, u32 distinct, u32 longest, NullShare nulls);
void column_add_display_scales(ColumnValues *values, u8 scale);

i64 float8_code(double value);

/* Returns the stored chunk, for the caller to free. */
Chunk *check_round_trip(const ColumnValues *values, const EncodeOptions *options);

/* For bytes that may be damaged: if they pass as a chunk, reads all of it. Returns whether they passed. */
bool check_safe_to_read(const void *bytes, u64 size);

/* Makes damaged bytes pass the checksum, so that the checks behind it are reached. */
void reseal(void *bytes, u64 size);

#endif
