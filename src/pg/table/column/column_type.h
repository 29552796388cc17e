/* How each PostgreSQL type is laid into chunks. Domains follow their base type. */
#ifndef STRATA_STORAGE_COLUMN_TYPE_H
#define STRATA_STORAGE_COLUMN_TYPE_H

#include "utils/numeric.h"

#include "common/format/chunk.h"

typedef enum ColumnClass {
    COLUMN_BOOL,
    COLUMN_INTEGER, /* every other pass-by-value type: sign-extended, but oid is zero-extended */
    COLUMN_FLOAT4,  /* codes from format/float_code.h */
    COLUMN_FLOAT8,
    COLUMN_NUMERIC, /* scaled codes; bytes in a chunk with a NaN, an infinity or a value past 64 bits */
    COLUMN_BYTES,   /* a varlena's payload without its header, or a fixed-length value whole */
} ColumnClass;

ColumnClass column_class_of(Oid type);

/* value = digits / 10^scale, where scale is the digits shown. False if it is not finite or does not fit. */
bool numeric_to_scaled(Numeric value, i128 *digits, int *scale);
Numeric numeric_from_scaled(i128 digits, int scale);

#endif
