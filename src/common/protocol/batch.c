#include "common/protocol/batch.h"

#include <stddef.h>

static bool lies_as_bytes(const ColumnHeader *header)
{
    return header->type == TYPE_BYTES || header->is_long;
}

static bool values_are_valid(const BatchColumn *column, u64 rows)
{
    const ColumnHeader *header = &column->header;
    bool valid = true;
    for (u64 row = 0; lies_as_bytes(header) && row < rows; row++)
        valid &= column->words[row] <= column->words[row + 1];
    for (u64 row = 0; (column->scales || header->is_long) && row < rows; row++) {
        Value value = batch_value(column, row);
        valid &= exact_value_valid(&value);
    }
    return valid && (header->is_long || exact_value_valid(&(Value){.scale = header->scale}));
}

bool batch_column_read(Reader *reader, u64 rows, BatchColumn *column)
{
    const ColumnHeader *header = reader_take(reader, 1, sizeof *header);
    if (!header || header->type >= TYPE_COUNT ||
        header->is_wide + header->is_long > (header->type == TYPE_EXACT) || rows > reader->size)
        return false;
    bool is_bytes = lies_as_bytes(header);
    *column = (BatchColumn){*header};
    column->nulls = header->has_nulls ? reader_take(reader, rows, 1) : NULL;
    column->scales = header->has_scales ? reader_take(reader, rows, 1) : NULL;
    column->words = reader_take(reader, (rows << header->is_wide) + is_bytes, sizeof(u64));
    if (is_bytes && column->words)
        column->bytes = reader_take(reader, column->words[rows], 1);
    return !reader->failed && values_are_valid(column, rows);
}
