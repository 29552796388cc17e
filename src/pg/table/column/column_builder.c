/* Buffers a column in the arrays that the encoder takes. */
#include "postgres.h"

#include "utils/memutils.h"

#include "pg/table/column/column_builder.h"

#define FIRST_CAPACITY 16

static void start_arrays(ColumnBuilder *column, ChunkKind kind)
{
    MemoryContext memory = column->memory;
    column->kind = kind;
    column->rows = 0;
    column->capacity = FIRST_CAPACITY;
    column->nulls = MemoryContextAlloc(memory, FIRST_CAPACITY * sizeof(bool));
    if (kind == CHUNK_BYTES) {
        column->offsets = MemoryContextAllocZero(memory, (FIRST_CAPACITY + 1) * sizeof(u32));
        column->bytes_capacity = FIRST_CAPACITY * sizeof(i64);
        column->bytes = MemoryContextAlloc(memory, column->bytes_capacity);
        return;
    }
    column->codes = MemoryContextAlloc(memory, FIRST_CAPACITY * sizeof(i64));
    if (column->form == FORM_NUMERIC)
        column->scales = MemoryContextAlloc(memory, FIRST_CAPACITY);
}

void column_builder_init(ColumnBuilder *column, Form_pg_attribute attribute)
{
    *column = (ColumnBuilder){
        .memory = CurrentMemoryContext, .form = column_form_of(attribute), .length = attribute->attlen};
    start_arrays(column, column->form == FORM_BYTES ? CHUNK_BYTES : CHUNK_CODES);
}

static void grow_arrays(ColumnBuilder *column)
{
    Size capacity = (Size)column->capacity * 2;
    column->nulls = repalloc(column->nulls, capacity * sizeof(bool));
    if (column->offsets)
        column->offsets = repalloc(column->offsets, (capacity + 1) * sizeof(u32));
    if (column->codes)
        column->codes = repalloc(column->codes, capacity * sizeof(i64));
    if (column->scales)
        column->scales = repalloc(column->scales, capacity);
    column->capacity = capacity;
}

static void append_bytes(ColumnBuilder *column, const char *bytes, Size size)
{
    Size start = column->offsets[column->rows], end = start + size;
    if (end > PG_INT32_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the values of one column of a strata segment exceed 2 GB"),
                errhint("If the column was added with a long default, VACUUM FULL makes smaller segments."));
    if (end > column->bytes_capacity) {
        Size capacity = Max(end, column->bytes_capacity * 2);
        column->bytes = repalloc_huge(column->bytes, capacity);
        column->bytes_capacity = capacity;
    }
    memcpy(column->bytes + start, bytes, size);
    column->offsets[column->rows + 1] = end;
}

/* A numeric column with a value that has no 64-bit code is stored as bytes. */
static void convert_to_bytes(ColumnBuilder *column)
{
    ColumnBuilder bytes = {.memory = column->memory, .form = column->form, .length = column->length};
    start_arrays(&bytes, CHUNK_BYTES);
    for (uint32 row = 0; row < column->rows; row++) {
        bool is_null;
        Datum value = column_builder_value(column, row, &is_null);
        column_builder_add(&bytes, value, is_null);
        if (!is_null)
            pfree(DatumGetPointer(value));
    }
    if (bytes.rows == bytes.capacity)
        grow_arrays(&bytes);
    pfree(column->nulls);
    pfree(column->codes);
    pfree(column->scales);
    *column = bytes;
}

static bool append_decimal(ColumnBuilder *column, const char *payload, Size size)
{
    i128 digits;
    int scale;
    if (!numeric_payload_to_scaled(payload, size, &digits, &scale) || digits != (i64)digits)
        return false;
    column->codes[column->rows] = (i64)digits;
    column->scales[column->rows] = scale;
    return true;
}

static Size append_varlena(ColumnBuilder *column, struct varlena *value)
{
    struct varlena *plain = pg_detoast_datum_packed(value);
    Size size = VARSIZE_ANY_EXHDR(plain);
    if (column->kind == CHUNK_CODES && !append_decimal(column, VARDATA_ANY(plain), size))
        convert_to_bytes(column);
    if (column->kind == CHUNK_BYTES)
        append_bytes(column, VARDATA_ANY(plain), size);
    column->plain_size += size + (size < VARATT_SHORT_MAX ? VARHDRSZ_SHORT : VARHDRSZ);
    if (plain != value)
        pfree(plain);
    return size;
}

static void append_null(ColumnBuilder *column)
{
    column->has_nulls = true;
    if (column->offsets)
        column->offsets[column->rows + 1] = column->offsets[column->rows];
    if (column->codes)
        column->codes[column->rows] = 0;
    if (column->scales)
        column->scales[column->rows] = 0;
}

Size column_builder_add(ColumnBuilder *column, Datum value, bool is_null)
{
    Assert(column->rows < SEGMENT_MAX_ROWS);
    Size size = 0;
    if (column->rows == column->capacity)
        grow_arrays(column);
    if (is_null) {
        append_null(column);
    } else if (column->length < 0) {
        size = append_varlena(column, (struct varlena *)DatumGetPointer(value));
    } else if (column->form == FORM_BYTES) {
        size = column->length;
        append_bytes(column, DatumGetPointer(value), size);
    } else {
        column->codes[column->rows] = column_code(column->form, column->length, value);
    }
    column->nulls[column->rows++] = is_null;
    return size;
}

Datum column_batch_value(const ColumnBatch *batch, ColumnForm form, int16 length, uint32 row, bool *is_null)
{
    const ColumnValues *plain = &batch->plain;
    *is_null = plain->nulls && plain->nulls[row];
    if (*is_null)
        return 0;
    if (batch->datums)
        return batch->datums[row];
    if (plain->kind == CHUNK_BYTES)
        return column_datum_from_bytes(length, plain->bytes + plain->offsets[row],
                                       plain->offsets[row + 1] - plain->offsets[row]);
    if (form == FORM_NUMERIC)
        return column_datum_from_decimal(plain->codes[row], plain->scale, plain->scale);
    return column_datum(form, length, plain->codes[row]);
}

static Size copy_bytes(ColumnBuilder *column, const ColumnValues *plain, uint32 first, uint32 count)
{
    const u32 *from = plain->offsets + first;
    const bool *nulls = column->nulls + column->rows;
    u32 *to = column->offsets + column->rows;
    u32 size = from[count] - from[0], shift = to[0] - from[0], headers = 0;

    append_bytes(column, plain->bytes + from[0], size);
    for (uint32 i = 0; i < count; i++) {
        to[i + 1] = from[i + 1] + shift;
        headers += nulls[i] ? 0 : from[i + 1] - from[i] < VARATT_SHORT_MAX ? VARHDRSZ_SHORT : VARHDRSZ;
    }
    column->plain_size += size + headers;
    return size;
}

/* A numeric has a word for its header, and one for about every 13 bits. */
static Size copy_decimals(ColumnBuilder *column, const ColumnValues *plain, uint32 first, uint32 count)
{
    const bool *nulls = column->nulls + column->rows;
    i64 *codes = column->codes + column->rows;
    u32 values = 0, bits = 0;

    for (uint32 i = 0; i < count; i++) {
        codes[i] = nulls[i] ? 0 : plain->codes[first + i];
        values += !nulls[i];
        bits += bits_for(codes[i] < 0 ? -(u64)codes[i] : (u64)codes[i]);
    }
    memset(column->scales + column->rows, plain->scale, count);

    Size size = (values + values / 2 + bits / 13) * sizeof(int16);
    column->plain_size += size + values * VARHDRSZ_SHORT;
    return size;
}

Size column_builder_add_batch(ColumnBuilder *column, const ColumnBatch *batch, uint32 first, uint32 count)
{
    Assert(column->rows + count <= SEGMENT_MAX_ROWS && first + count <= batch->plain.rows);

    const ColumnValues *plain = &batch->plain;
    Size size = 0;

    if (batch->datums || plain->kind != column->kind) {
        for (uint32 row = first; row < first + count; row++) {
            bool is_null;
            Datum value = column_batch_value(batch, column->form, column->length, row, &is_null);
            size += column_builder_add(column, value, is_null);
        }
        return size;
    }

    while (column->rows + count > column->capacity)
        grow_arrays(column);
    if (plain->nulls) {
        memcpy(column->nulls + column->rows, plain->nulls + first, count);
        column->has_nulls = column->has_nulls || memchr(plain->nulls + first, true, count);
    } else {
        memset(column->nulls + column->rows, false, count);
    }

    if (column->kind == CHUNK_BYTES)
        size = copy_bytes(column, plain, first, count);
    else if (column->form == FORM_NUMERIC)
        size = copy_decimals(column, plain, first, count);
    else
        memcpy(column->codes + column->rows, plain->codes + first, count * sizeof(i64));
    column->rows += count;
    return size;
}

Datum column_builder_value(const ColumnBuilder *column, uint32 row, bool *is_null)
{
    Assert(row < column->rows);
    *is_null = column->nulls[row];
    if (*is_null)
        return 0;
    if (column->kind == CHUNK_BYTES)
        return column_datum_from_bytes(column->length, column->bytes + column->offsets[row],
                                       column->offsets[row + 1] - column->offsets[row]);
    if (column->form == FORM_NUMERIC)
        return column_datum_from_decimal(column->codes[row], column->scales[row], column->scales[row]);
    return column_datum(column->form, column->length, column->codes[row]);
}

/* Brings the codes to their largest scale, in a palloc'd copy if any must change. False if one overflows. */
static bool unify_scales(const ColumnBuilder *column, ColumnValues *values)
{
    u8 lowest = CHUNK_MAX_SCALE, highest = 0;
    for (uint32 row = 0; row < column->rows; row++) {
        highest = Max(highest, column->scales[row]);
        lowest = column->nulls[row] ? lowest : Min(lowest, column->scales[row]);
    }
    if (lowest < highest) {
        i64 *codes = palloc(column->rows * sizeof *codes);
        for (uint32 row = 0; row < column->rows; row++) {
            if (__builtin_mul_overflow(column->codes[row], decimal_power(highest - column->scales[row]),
                                       &codes[row])) {
                pfree(codes);
                return false;
            }
        }
        values->codes = codes;
        values->display_scales = column->scales;
    }
    values->scale = highest;
    return true;
}

Chunk *adopt_chunk(Chunk *allocated)
{
    Chunk *copy = NULL;
    if (allocated)
        copy = palloc_extended(chunk_size(allocated), MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);
    if (copy)
        memcpy(copy, allocated, chunk_size(allocated));
    free(allocated);
    if (!copy)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
                errdetail("Failed while making a chunk of a strata table."));
    return copy;
}

Chunk *column_builder_encode(ColumnBuilder *column, const EncodeOptions *options)
{
    ColumnValues values = {.rows = column->rows, .codes = column->codes};
    if (column->scales && !unify_scales(column, &values)) {
        convert_to_bytes(column);
        values.codes = NULL;
    }
    values.kind = column->kind;
    values.nulls = column->has_nulls ? column->nulls : NULL;
    values.offsets = column->offsets;
    values.bytes = column->bytes;
    Chunk *chunk = adopt_chunk(chunk_encode(&values, options));
    if (values.codes != column->codes)
        pfree((void *)values.codes);
    return chunk;
}
