/* The segments that are being made from a run of the result's rows. */
#ifndef STRATA_ENGINE_STORE_BATCH_H
#define STRATA_ENGINE_STORE_BATCH_H

#include "engine/stage/stage.h"

#define MAX_BATCH_SEGMENTS 256

typedef struct TargetColumn {
    const Bound *bound;
    const Field *fields;
    EncodeOptions options;
    PackedLayout model;
    bool chose_packing; /* the encoder did, for every chunk of the last batch that it saw */
} TargetColumn;

typedef struct NewSegment {
    u64 first; /* among the result's rows */
    StoreSegment header;
} NewSegment;

typedef struct NewChunk {
    Chunk *chunk; /* malloc'd; NULL until it is made */
    u64 payload;
    const char *image; /* if the device packed it: where its planes came back to */
} NewChunk;

/* Memory that each batch uses again. */
typedef struct Reusable {
    char *memory;
    u64 size;
} Reusable;

typedef struct StoreBatch {
    Run *run;
    const StoreTarget *target;
    const StoredRows *stored;
    TargetColumn *columns;
    u32 width;
    u64 max_bytes; /* unencoded; a batch ends with the segment that reaches it */

    NewSegment segments[MAX_BATCH_SEGMENTS];
    u32 segment_count;
    NewChunk *chunks; /* segment by segment */

    const char *host_rows; /* the first `host_row_count` of the batch, where the host can read them */
    u64 host_row_count;
    Reusable on_device;
    Reusable row_copies;
    Reusable text_copies;
    Reusable scratch;
    struct ColumnBuffers *buffers; /* by thread */
} StoreBatch;

static inline u32 float_bytes(const Bound *bound)
{
    return bound->type == TYPE_FLOAT4 ? 4 : bound->type == TYPE_FLOAT8 ? 8 : 0;
}

/* batch.c. These two discard what the memory held. */
void *batch_host_memory(StoreBatch *batch, Reusable *reusable, u64 size);
void *batch_device_memory(StoreBatch *batch, u64 size);

/* Cuts segments from about `rows` rows, starting at `first`. Returns the row after them. */
u64 batch_cut(StoreBatch *batch, u64 first, u64 rows);

/* Lets the host read the rows of the first `segments` segments, and their texts. */
void batch_fetch(StoreBatch *batch, u32 segments);

/* The value of a column of TYPE_BYTES that is not NULL. */
static inline Text column_text(const TargetColumn *column, const char *row)
{
    i128 value = field_read(&column->fields[FIELD_VALUE], row);
    return column->bound->strings ? column->bound->strings->texts[value] : value;
}

/* device_planes.c: makes the chunks that are plainly best packed, where their rows lie. */
void batch_pack_on_device(StoreBatch *batch);

/* encode.c: makes all the others, on the host's threads. */
void batch_encode(StoreBatch *batch);

#endif
