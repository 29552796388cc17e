/* Sends a row of the engine's as the protocol's DataRow, byte for byte as PostgreSQL would. */
#ifndef STRATA_PG_EXECUTOR_VALUES_DATA_ROW_H
#define STRATA_PG_EXECUTOR_VALUES_DATA_ROW_H

#include "fmgr.h"
#include "lib/stringinfo.h"

#include "common/protocol/batch.h"
#include "pg/executor/values/convert.h"

typedef enum FieldForm {
    FIELD_INTEGER,
    FIELD_DECIMAL,
    FIELD_BYTES,
    FIELD_OUTPUT_FUNCTION,
    FIELD_SEND_FUNCTION,
} FieldForm;

typedef struct RowField {
    int column; /* of the engine's rows */
    FieldForm form;
    Converter converter;
    FmgrInfo function;
} RowField;

RowField data_row_field(int column, Oid type, bool binary);

/* `message` is only a buffer. A type's own function may leave garbage in the current context. */
void data_row_send(StringInfo message, RowField *fields, int field_count, const BatchColumn *columns,
                   u64 row);

#endif
