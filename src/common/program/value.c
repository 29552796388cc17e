#include "common/program/value.h"

#include <sys/param.h>

#define MAX_ROW_WIDTH 65536

void rows_add(RowsBuilder *builder, Value value)
{
    writer_append(&builder->values, &value, sizeof value);
}

void rows_add_bytes(RowsBuilder *builder, const void *bytes, u64 length)
{
    rows_add(builder, (Value){.offset = builder->bytes.size, .length = length});
    writer_append(&builder->bytes, bytes, length);
}

void rows_end_row(RowsBuilder *builder)
{
    builder->count++;
}

bool rows_builder_failed(const RowsBuilder *builder)
{
    return builder->values.failed || builder->bytes.failed;
}

Rows rows_built(const RowsBuilder *builder)
{
    return (Rows){.count = builder->count,
                  .width = builder->width,
                  .values = (const Value *)builder->values.data,
                  .bytes = builder->bytes.data,
                  .byte_count = builder->bytes.size};
}

void rows_builder_free(RowsBuilder *builder)
{
    writer_free(&builder->values);
    writer_free(&builder->bytes);
    builder->count = 0;
}

void rows_write(Writer *writer, const Rows *rows)
{
    writer_put_u64(writer, rows->count);
    writer_put_u64(writer, rows->width);
    writer_put_u64(writer, rows->byte_count);
    writer_put(writer, rows->values, rows->count * rows->width * sizeof(Value));
    writer_put(writer, rows->bytes, rows->byte_count);
}

u64 rows_written_size(const Rows *rows)
{
    return 3 * sizeof(u64) + rows->count * rows->width * sizeof(Value) +
           roundup(rows->byte_count, sizeof(u64));
}

bool rows_read(Reader *reader, Rows *rows)
{
    rows->count = reader_u64(reader);
    rows->width = reader_u64(reader);
    rows->byte_count = reader_u64(reader);
    if (rows->width > MAX_ROW_WIDTH)
        reader->failed = true;
    rows->values = reader_take(reader, rows->count, rows->width * sizeof(Value));
    rows->bytes = reader_take(reader, rows->byte_count, 1);
    return !reader->failed;
}

static bool value_valid(const Rows *rows, const Value *value, ValueType type)
{
    if (value->state != VALUE_PRESENT)
        return value->state <= VALUE_FAILED;
    if (type == TYPE_BYTES)
        return value->offset <= rows->byte_count && value->length <= rows->byte_count - value->offset;
    if (type == TYPE_BOOL)
        return value->low <= 1 && value->high == 0;
    return type != TYPE_EXACT || value->scale <= MAX_SCALE;
}

bool rows_column_valid(const Rows *rows, u64 column, ValueType type)
{
    if (column >= rows->width)
        return false;
    for (u64 row = 0; row < rows->count; row++)
        if (!value_valid(rows, rows_value(rows, row, column), type))
            return false;
    return true;
}
