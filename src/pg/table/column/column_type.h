/* How each PostgreSQL type is laid into chunks. Domains follow their base type. */
#ifndef STRATA_PG_TABLE_COLUMN_COLUMN_TYPE_H
#define STRATA_PG_TABLE_COLUMN_COLUMN_TYPE_H

#include "storage/itemptr.h"
#include "utils/numeric.h"

#include "common/format/chunk.h"

typedef enum ColumnClass {
    COLUMN_BOOL,
    COLUMN_INTEGER, /* every other pass-by-value type: sign-extended, but oid is zero-extended */
    COLUMN_FLOAT4,  /* codes from plane/float_code.h */
    COLUMN_FLOAT8,
    COLUMN_NUMERIC, /* scaled codes; bytes in a chunk with a NaN, an infinity or a value past 64 bits */
    COLUMN_BYTES,   /* a varlena's payload without its header, or a fixed-length value whole */
    COLUMN_TID,     /* stored as bytes, but given to the engine as tid_code() */
} ColumnClass;

static inline i64 tid_code(const ItemPointerData *tid)
{
    return (i64)BlockIdGetBlockNumber(&tid->ip_blkid) << 16 | tid->ip_posid;
}

static inline ItemPointerData tid_of_code(i64 code)
{
    ItemPointerData tid = {.ip_posid = (OffsetNumber)code};
    BlockIdSet(&tid.ip_blkid, (BlockNumber)(code >> 16));
    return tid;
}

ColumnClass column_class_of(Oid type);

/* value = digits / 10^scale, where scale is the digits shown. False if it is not finite or does not fit. */
bool numeric_to_scaled(Numeric value, i128 *digits, int *scale);
Numeric numeric_from_scaled(i128 digits, int scale);

#endif
