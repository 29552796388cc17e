/* Gives a value the form that its column's chunks have. */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"

#include "common/plane/float_code.h"
#include "pg/executor/values/column_range.h"
#include "pg/executor/values/convert.h"
#include "pg/executor/values/trap.h"

/* A zero stands for both zeros, whose codes are neighbours. */
static bool float_range(double value, bool single, ColumnRange *range)
{
    union {
        float real;
        u32 bits;
    } narrow = {(float)value};
    union {
        double real;
        u64 bits;
    } wide = {value};
    i64 code = single ? float4_bits_to_code(narrow.bits) : float8_bits_to_code(wide.bits);
    range->min = value == 0 && !signbit(value) ? code - 1 : code;
    range->max = value == 0 && signbit(value) ? code + 1 : code;
    return !isnan(value);
}

/* The codes of values equal to `datum`. False if there is no telling. */
static bool range_of_value(Converter converter, Datum datum, ColumnRange *range)
{
    i128 digits;
    if (converter.column_class == COLUMN_FLOAT4)
        return float_range(DatumGetFloat4(datum), true, range);
    if (converter.column_class == COLUMN_FLOAT8)
        return float_range(DatumGetFloat8(datum), false, range);
    if (converter.column_class != COLUMN_NUMERIC)
        digits = convert_integer(&converter, datum);
    else if (!numeric_to_scaled(DatumGetNumeric(datum), &digits, &range->scale))
        return false;
    range->min = range->max = (i64)digits;
    return digits > I64_MIN && digits < I64_MAX;
}

bool column_range_evaluate(ExprState *value, ExprKind comparison, ExprContext *context, ColumnRange *range)
{
    NullableDatum datum;
    if (!trap_can_evaluate((Node *)value->expr, context) || !trap_evaluate(value, context, &datum) ||
        datum.isnull)
        return false;

    Converter converter = converter_for(exprType((Node *)value->expr));
    bool has_min = comparison != EXPR_LT && comparison != EXPR_LE,
         has_max = comparison == EXPR_EQ || !has_min;
    if (converter.column_class == COLUMN_BYTES && converter.length > 0) {
        column_range_set_text(range, DatumGetPointer(datum.value), converter.length, has_min, has_max);
    } else if (converter.column_class == COLUMN_BYTES) {
        const struct varlena *text = PG_DETOAST_DATUM_PACKED(datum.value);
        column_range_set_text(range, VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text), has_min, has_max);
    } else if (range_of_value(converter, datum.value, range)) {
        range->min = has_min ? range->min : I64_MIN;
        range->max = has_max ? range->max : I64_MAX;
    } else {
        return false;
    }
    return true;
}
