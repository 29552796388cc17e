/* The segments that are being made from a run of the result's rows. */
#ifndef STRATA_ENGINE_OUTPUT_STORE_BATCH_H
#define STRATA_ENGINE_OUTPUT_STORE_BATCH_H

#include "common/format/chunk.h"
#include "engine/bind/host_rows.h"

#define MAX_BATCH_SEGMENTS 256

typedef struct TargetColumn {
    u32 index; /* in the result */
    const SqlValue *sql;
    const Text *texts; /* of the batch's `host_rows`, if it is of TYPE_BYTES */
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
    Query *query;
    const StoreTarget *target;
    const StoredRows *stored;
    TargetColumn *columns;
    u32 width;
    u64 max_bytes; /* unencoded; a batch ends with the segment that reaches it */

    NewSegment segments[MAX_BATCH_SEGMENTS];
    u32 segment_count;
    NewChunk *chunks; /* segment by segment */

    HostRows host_rows; /* the first of the batch's rows */
    Reusable on_device;
    Reusable scratch;
    struct ColumnBuffers *buffers; /* by thread */
} StoreBatch;

static inline u32 float_bytes(const SqlValue *sql)
{
    return sql->type == TYPE_FLOAT4 ? 4 : sql->type == TYPE_FLOAT8 ? 8 : 0;
}

/* These two discard what the memory held. */
void *batch_host_memory(StoreBatch *batch, Reusable *reusable, u64 size);
void *batch_device_memory(StoreBatch *batch, u64 size);

/* Cuts segments from about `rows` rows, starting at `first`. Returns the row after them. */
u64 batch_cut(StoreBatch *batch, u64 first, u64 rows);

/* Lets the host read the rows of the first `segments` segments, and their texts, until the query
 * is rewound. */
void batch_fetch(StoreBatch *batch, u32 segments);

/* device_planes.c: makes the chunks that are plainly best packed, where their rows lie. */
void batch_pack_on_device(StoreBatch *batch);

/* encode.c: makes all the others, on the host's threads. */
void batch_encode(StoreBatch *batch);

#endif
