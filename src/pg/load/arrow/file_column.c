/* Turns a batch's values into datums, one at a time. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#include "pg/load/arrow/file_column.h"
#include "pg/load/input/exact_text.h"
#include "pg/table/column/column_form.h"

static const u32 *take_offsets(Reader *body, uint32 rows)
{
    const u32 *offsets = arrow_take(body, (uint64)rows + 1, sizeof *offsets);
    u32 falls = offsets[0];

    for (Size row = 0; row < rows; row++)
        falls |= offsets[row] > offsets[row + 1];
    arrow_check_message(falls == 0);
    return offsets;
}

static void take_bytes(FileColumn *column, Reader *body)
{
    StaticAssertStmt(sizeof(Interval) == UUID_LEN, "one length serves both");

    FieldType type = column->field->type;
    column->offsets = take_offsets(body, column->rows);
    column->bytes = arrow_take(body, column->offsets[column->rows], 1);
    for (uint32 row = 0; (type == FIELD_TYPE_UUID || type == FIELD_TYPE_INTERVAL) && row < column->rows;
         row++)
        arrow_check_message(file_column_is_null(column, row) || file_column_length(column, row) == UUID_LEN);
}

static void take_children(FileColumn *column, Reader *body)
{
    const FileField *field = column->field;
    uint32 rows = column->rows;

    if (field->type != FIELD_TYPE_STRUCT) {
        column->offsets = take_offsets(body, rows);
        rows = column->offsets[rows];
    }
    column->children = palloc(field->child_count * sizeof(FileColumn));
    for (int i = 0; i < field->child_count; i++)
        column->children[i] = file_column_take(body, &field->children[i], rows);
}

FileColumn file_column_take(Reader *body, const FileField *field, uint32 rows)
{
    const ExchangeColumn *header = arrow_take(body, 1, sizeof *header);
    FileColumn column = {.field = field, .rows = rows};

    if (header->has_nulls)
        column.nulls = arrow_take(body, rows, sizeof(bool));
    if (field_is_nested(field))
        take_children(&column, body);
    else if (field->type == FIELD_TYPE_DECIMAL ? header->as_bytes : field->type > FIELD_TYPE_DECIMAL)
        take_bytes(&column, body);
    else
        column.numbers = arrow_take(body, rows, sizeof(i64));
    arrow_check_message(!column.numbers || (field->scale >= 0 && field->scale <= CHUNK_MAX_SCALE));
    return column;
}

char *file_column_string(const FileColumn *column, uint32 row)
{
    uint32 length = file_column_length(column, row);
    char *text = memcpy(palloc(length + 1), column->bytes + column->offsets[row], length);

    text[length] = '\0';
    return pg_any_to_server(text, (int)length, PG_UTF8);
}

Datum file_column_scalar(const FileColumn *column, uint32 row)
{
    const FileField *field = column->field;
    if (column->numbers && field->type == FIELD_TYPE_DECIMAL)
        return column_datum_from_decimal(column->numbers[row], field->scale, field->scale);
    if (column->numbers)
        return Int64GetDatum(column->numbers[row]);

    switch (field->type) {
    case FIELD_TYPE_DECIMAL:
        return DirectFunctionCall3(numeric_in, CStringGetDatum(file_column_string(column, row)),
                                   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
    case FIELD_TYPE_TEXT:
        return CStringGetTextDatum(file_column_string(column, row));
    case FIELD_TYPE_JSON:
        return text_parse_jsonb(file_column_string(column, row));
    default:
        return column_datum_from_bytes(field->type == FIELD_TYPE_BINARY ? -1 : UUID_LEN,
                                       column->bytes + column->offsets[row], file_column_length(column, row));
    }
}

char *file_column_float_digits(const FileColumn *column, uint32 row)
{
    Datum value = Int64GetDatum(column->numbers[row]);
    return column->field->type == FIELD_TYPE_FLOAT4 ? float_to_shortest_decimal(DatumGetFloat4(value))
                                                    : double_to_shortest_decimal(DatumGetFloat8(value));
}
