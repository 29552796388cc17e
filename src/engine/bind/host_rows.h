/* Some of a device's stored rows, where the host can read them. Any copies belong to the query. */
#ifndef STRATA_ENGINE_BIND_HOST_ROWS_H
#define STRATA_ENGINE_BIND_HOST_ROWS_H

#include "engine/bind/relation.h"

typedef struct HostRows {
    Query *query;
    const StoredRows *stored;
    const char *memory; /* the Texts in it still point into the device's memory */
    u64 count;
} HostRows;

static inline i128 host_rows_read(const HostRows *rows, u64 row, u32 column, int field)
{
    return field_read(&rows->stored->columns[column].fields[field],
                      rows->memory + row * rows->stored->stride);
}

/* Of a column of TYPE_BYTES: at least the size of a row's text. */
u64 host_rows_text_bound(const HostRows *rows, u64 row, u32 column);

/* Each row's text, with bytes that the host can read. A NULL is empty. */
Text *host_rows_fetch_texts(const HostRows *rows, u32 column);

#endif
