/* The loops here look at NULLs' values too, which are zeros and empty strings. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/datetime.h"

#include "common/plane/vector.h"
#include "pg/load/arrow/plain_column.h"
#include "pg/table/column/column_form.h"

#define MOST_CODE_DIGITS 18
#define MOST_PADDED_BYTES (256 << 20)

TILE_LOOP bool all_within(const i64 *numbers, Size count, i64 least, i64 greatest)
{
    i64 outside = 0;
    for (Size i = 0; i < count; i++)
        outside |= (numbers[i] < least) | (numbers[i] > greatest);
    return outside == 0;
}

static bool is_exact_number(const FileColumn *column)
{
    FieldType type = column->field->type;
    return column->numbers && (type == FIELD_TYPE_INT2 || type == FIELD_TYPE_INT4 ||
                               type == FIELD_TYPE_INT8 || type == FIELD_TYPE_DECIMAL);
}

static bool convert_integers(const FileColumn *column, i64 greatest, ColumnValues *values)
{
    values->codes = column->numbers;
    return is_exact_number(column) && column->field->scale == 0 &&
           all_within(column->numbers, column->rows, -greatest - 1, greatest);
}

/* The modifier has the precision in its upper half, and a scale of 11 bits, which may be negative. */
static bool convert_decimals(const FileColumn *column, int32 typmod, ColumnValues *values)
{
    int precision = typmod < 0 ? CHUNK_MAX_SCALE : (typmod - VARHDRSZ) >> 16;
    int scale = typmod < 0 ? column->field->scale : (typmod - VARHDRSZ) & 0x7ff;
    if (!is_exact_number(column) || scale < column->field->scale || scale > MOST_CODE_DIGITS)
        return false;

    i64 factor = (i64)decimal_power(scale - column->field->scale);
    i64 greatest = (precision > MOST_CODE_DIGITS ? I64_MAX : (i64)decimal_power(precision) - 1) / factor;
    if (!all_within(column->numbers, column->rows, -greatest, greatest))
        return false;

    values->scale = scale;
    values->codes = column->numbers;
    if (factor != 1) {
        i64 *codes = palloc(column->rows * sizeof *codes);
        for (uint32 row = 0; row < column->rows; row++)
            codes[row] = column->numbers[row] * factor;
        values->codes = codes;
    }
    return true;
}

static bool convert_floats(const FileColumn *column, ColumnForm form, ColumnValues *values)
{
    i64 *codes = palloc(column->rows * sizeof *codes);
    for (uint32 row = 0; row < column->rows; row++)
        codes[row] = column_code(form, 0, Int64GetDatum(column->numbers[row]));
    values->codes = codes;
    return true;
}

/* Such text, without a zero byte, is the same in every server encoding. */
TILE_LOOP bool is_ascii(const char *bytes, Size count)
{
    uint8 outside = 0;
    for (Size i = 0; i < count; i++)
        outside |= (int8)bytes[i] <= 0;
    return outside == 0;
}

/* If the whole is valid, so is each part that starts where a character does. */
static bool is_valid_utf8(const FileColumn *column)
{
    u32 size = column->offsets[column->rows];
    for (uint32 row = 0; row < column->rows; row++)
        if (column->offsets[row] < size && (column->bytes[column->offsets[row]] & 0xc0) == 0x80)
            return false;
    return GetDatabaseEncoding() == PG_UTF8 && pg_verifymbstr(column->bytes, (int)size, true);
}

TILE_LOOP u32 longest_of(const u32 *offsets, Size rows)
{
    u32 longest = 0;
    for (Size row = 0; row < rows; row++)
        longest = Max(longest, offsets[row + 1] - offsets[row]);
    return longest;
}

static u32 characters_of(const FileColumn *column, uint32 row, bool ascii)
{
    u32 length = file_column_length(column, row);
    return ascii ? length : (u32)pg_mbstrlen_with_len(column->bytes + column->offsets[row], (int)length);
}

static bool fits_limit(const FileColumn *column, u32 limit, bool ascii)
{
    if (longest_of(column->offsets, column->rows) <= limit)
        return true;
    for (uint32 row = 0; row < column->rows; row++)
        if (characters_of(column, row, ascii) > limit)
            return false;
    return true;
}

static bool pad_text(const FileColumn *column, u32 width, bool ascii, ColumnValues *values)
{
    Size size = column->offsets[column->rows], padded = (Size)column->rows * width;
    if (ascii && size == padded)
        return true;
    if (size + padded > MOST_PADDED_BYTES)
        return false;

    Size room = ascii ? padded : size + padded;
    char *bytes = memset(palloc(room), ' ', room);
    u32 *offsets = palloc((column->rows + 1) * sizeof *offsets), end = offsets[0] = 0;

    for (uint32 row = 0; row < column->rows; row++) {
        if (!column->nulls || !column->nulls[row]) {
            u32 length = file_column_length(column, row);
            memcpy(bytes + end, column->bytes + column->offsets[row], length);
            end += length + width - characters_of(column, row, ascii);
        }
        offsets[row + 1] = end;
    }
    values->offsets = offsets;
    values->bytes = bytes;
    return true;
}

static bool take_bytes(const FileColumn *column, ColumnValues *values)
{
    values->kind = CHUNK_BYTES;
    values->offsets = column->offsets;
    values->bytes = column->bytes;
    return true;
}

static bool convert_text(const Conversion *conversion, const FileColumn *column, ColumnValues *values)
{
    if (conversion->reading != READ_PARSED)
        return false;

    bool ascii = is_ascii(column->bytes, column->offsets[column->rows]);
    if (!ascii && !is_valid_utf8(column))
        return false;

    take_bytes(column, values);
    if (conversion->typmod < 0)
        return true;

    u32 limit = conversion->typmod - VARHDRSZ;
    return fits_limit(column, limit, ascii) &&
           (conversion->base_type != BPCHAROID || pad_text(column, limit, ascii, values));
}

bool plain_column_convert(const Conversion *conversion, const FileColumn *column, ColumnValues *values)
{
    bool is_natural = conversion->reading == READ_NATURAL && conversion->read_type == conversion->base_type;
    *values = (ColumnValues){
        .kind = CHUNK_CODES, .rows = column->rows, .nulls = column->nulls, .codes = column->numbers};

    switch (column->field->type == FIELD_TYPE_NULL ? InvalidOid : conversion->type) {
    case INT2OID:
        return convert_integers(column, PG_INT16_MAX, values);
    case INT4OID:
        return convert_integers(column, PG_INT32_MAX, values);
    case INT8OID:
        return convert_integers(column, PG_INT64_MAX, values);
    case NUMERICOID:
        return convert_decimals(column, conversion->typmod, values);
    case FLOAT4OID:
        return is_natural && convert_floats(column, FORM_FLOAT4, values);
    case FLOAT8OID:
        return is_natural && convert_floats(column, FORM_FLOAT8, values);
    case BOOLOID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return is_natural && (conversion->typmod < 0 || conversion->typmod >= MAX_TIMESTAMP_PRECISION);
    case UUIDOID:
    case INTERVALOID:
        return is_natural && conversion->typmod < 0 && take_bytes(column, values);
    case BYTEAOID:
        return conversion->reading == READ_BYTES && take_bytes(column, values);
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID:
        return convert_text(conversion, column, values);
    default:
        return false;
    }
}
