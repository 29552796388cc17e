/* Gathers one column's values and encodes them as a chunk. */
#ifndef STRATA_PG_TABLE_COLUMN_COLUMN_BUILDER_H
#define STRATA_PG_TABLE_COLUMN_COLUMN_BUILDER_H

#include "pg/table/column/column_form.h"

/* What a value counts for against GROUP_MAX_BYTES, apart from its payload. */
#define VALUE_OVERHEAD (sizeof(i64) + sizeof(bool))

typedef struct ColumnBuilder {
    MemoryContext memory;
    ColumnForm form;
    int16 length;
    ChunkKind kind;
    uint32 rows;
    uint32 capacity;
    uint32 plain_size; /* of the varlenas, with their headers */
    bool has_nulls;
    bool *nulls;
    i64 *codes;
    u8 *scales; /* FORM_NUMERIC: each code has its own until the column is encoded */
    u32 *offsets;
    char *bytes;
    Size bytes_capacity;
} ColumnBuilder;

/* One column of many rows: datums, or else codes or bytes in the column's form, with no bytes under
 * a NULL. */
typedef struct ColumnBatch {
    ColumnValues plain; /* its `nulls` also serve the datums */
    const Datum *datums;
} ColumnBatch;

/* The builder grows in CurrentMemoryContext, and is freed with it. */
void column_builder_init(ColumnBuilder *column, Form_pg_attribute attribute);

/*
 * Detoasts and copies the value, up to SEGMENT_MAX_ROWS of them. Returns the bytes of payload that it took.
 */
Size column_builder_add(ColumnBuilder *column, Datum value, bool is_null);

/* The same for `count` rows of a batch. A decimal's payload is estimated. */
Size column_builder_add_batch(ColumnBuilder *column, const ColumnBatch *batch, uint32 first, uint32 count);

/* A row of a batch for a column of this form and length. It may be palloc'd. */
Datum column_batch_value(const ColumnBatch *batch, ColumnForm form, int16 length, uint32 row, bool *is_null);

/* A value passed by reference is palloc'd. */
Datum column_builder_value(const ColumnBuilder *column, uint32 row, bool *is_null);

/* The chunk is palloc'd. The builder keeps its values, even after an error. */
Chunk *column_builder_encode(ColumnBuilder *column, const EncodeOptions *options);

/* Moves a chunk from malloc'd memory, which it frees whatever happens, to CurrentMemoryContext. */
Chunk *adopt_chunk(Chunk *allocated);

#endif
