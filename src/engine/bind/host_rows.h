/* Stored rows where the host can read them, to be sorted and turned into values. */
#ifndef STRATA_ENGINE_STAGE_HOST_ROWS_H
#define STRATA_ENGINE_STAGE_HOST_ROWS_H

#include "engine/stage/stage.h"

typedef struct HostRows {
    Run *run;
    const StoredRows *stored;
    const char *memory; /* the Texts in it still point into the machine's memory */
} HostRows;

HostRows host_rows_fetch(Run *run, const Relation *relation);

static inline i128 host_rows_read(const HostRows *rows, u64 row, u32 column, int field)
{
    return field_read(&rows->stored->columns[column].fields[field],
                      rows->memory + row * rows->stored->stride);
}

/* Of every row. The field's values must fit 64 bits. */
i64 *host_rows_read_all(const HostRows *rows, u32 column, int field);

/* Bytes hold their address in place of an offset. */
Value host_rows_value(const HostRows *rows, u64 row, u32 column);

/* Columns `first` on, `width` of them, of the listed rows; with no list, of the first `count`. */
Rows host_rows_values(const HostRows *rows, const u32 *positions, u64 count, u32 first, u32 width);

#endif
