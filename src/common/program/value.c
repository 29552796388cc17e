#include "common/program/value.h"

#include "common/rules/decimal.h"
#include "common/rules/long_decimal.h"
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

void rows_add_long(RowsBuilder *builder, const void *words, u64 size, u8 scale, u8 shown)
{
    rows_add(builder, value_of_long(builder->bytes.size, size, scale, shown));
    writer_append(&builder->bytes, words, size);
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

bool exact_value_valid(const Value *value)
{
    if (!value->is_long)
        return value->scale <= MAX_SCALE || (scale_is_special(value->scale) && value->scale <= SCALE_NAN);
    return value->scale + value->hidden <= MAX_LONG_DIGITS && value->length % sizeof(u64) == 0 &&
           value->length <= MAX_LONG_WORDS * sizeof(u64);
}

static bool value_valid(const Rows *rows, const Value *value, ValueType type)
{
    if (value->state != VALUE_PRESENT)
        return value->state <= VALUE_FAILED;
    if (type == TYPE_EXACT ? !exact_value_valid(value) : value->is_long)
        return false;
    if (type == TYPE_BYTES || value->is_long)
        return value->offset <= rows->byte_count && value->length <= rows->byte_count - value->offset;
    return type != TYPE_BOOL || (value->low <= 1 && value->high == 0);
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

Value value_of_digits(ValueType type, i128 digits, u8 scale, u8 shown)
{
    if (type != TYPE_EXACT)
        return (Value){.low = (u64)digits};
    return value_from_exact(shown >= scale ? digits : digits / power_of_ten(scale - shown), shown);
}
