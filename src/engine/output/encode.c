/* Encodes a batch's chunks on the host, each from one field of its segment's rows. */
#include <stdlib.h>

#include "engine/output/store_batch.h"
#include "engine/runtime/workers.h"

typedef struct ColumnBuffers {
    i64 codes[SEGMENT_MAX_ROWS];
    u32 offsets[SEGMENT_MAX_ROWS + 1];
    u8 display_scales[SEGMENT_MAX_ROWS];
    bool nulls[SEGMENT_MAX_ROWS];
} ColumnBuffers;

/* One chunk's worth of rows. */
typedef struct Slice {
    const TargetColumn *column;
    u64 first; /* in the batch */
    const char *rows;
    u32 stride;
    ColumnBuffers *buffers;
    ColumnValues values;
} Slice;

static const i64 *read_field(const Slice *slice, int field)
{
    field_read_many(&slice->column->fields[field], slice->rows, slice->stride, slice->values.rows,
                    slice->buffers->codes);
    return slice->buffers->codes;
}

static void read_nulls(Slice *slice)
{
    if (slice->column->fields[FIELD_NULL].max == 0)
        return;
    const i64 *nulls = read_field(slice, FIELD_NULL);
    for (u32 row = 0; row < slice->values.rows; row++)
        slice->buffers->nulls[row] = nulls[row];
    slice->values.nulls = slice->buffers->nulls;
}

/* A chunk's scale is the most digits that any of its rows shows. */
static void read_scales(Slice *slice)
{
    const Field *field = &slice->column->fields[FIELD_DISPLAY];
    ColumnValues *values = &slice->values;
    values->scale = (u8)field->min;
    if (field->min == field->max)
        return;
    const i64 *scales = read_field(slice, FIELD_DISPLAY);
    for (u32 row = 0; row < values->rows; row++) {
        u8 scale = values->nulls && values->nulls[row] ? 0 : (u8)scales[row];
        slice->buffers->display_scales[row] = scale;
        values->scale = MAX(values->scale, scale);
    }
    values->display_scales = slice->buffers->display_scales;
}

static Chunk *encode_codes(Slice *slice)
{
    const SqlValue *sql = slice->column->sql;
    i64 *codes = slice->buffers->codes;
    u32 rows = slice->values.rows, float_size = float_bytes(sql);
    read_scales(slice);
    slice->values.codes = read_field(slice, FIELD_VALUE);
    for (u32 row = 0; float_size && row < rows; row++)
        codes[row] = stored_code(codes[row], float_size);
    i128 excess = power_of_ten(MAX(sql->scale - slice->values.scale, 0));
    for (u32 row = 0; excess > 1 && row < rows; row++)
        codes[row] = (i64)(codes[row] / excess);
    return chunk_encode(&slice->values, &slice->column->options);
}

static Text slice_text(const Slice *slice, u32 row)
{
    return slice->column->texts[slice->first + row];
}

static Chunk *encode_bytes(Slice *slice, u64 *payload)
{
    u32 *offsets = slice->buffers->offsets, rows = slice->values.rows;
    offsets[0] = 0;
    for (u32 row = 0; row < rows; row++)
        offsets[row + 1] = offsets[row] + text_size(slice_text(slice, row));
    *payload = offsets[rows];
    char *bytes = malloc(*payload + 1);
    if (!bytes)
        return NULL;
    for (u32 row = 0; row < rows; row++)
        if (offsets[row + 1] > offsets[row])
            memcpy(bytes + offsets[row], text_bytes(slice_text(slice, row)), offsets[row + 1] - offsets[row]);
    slice->values.kind = CHUNK_BYTES;
    slice->values.offsets = offsets;
    slice->values.bytes = bytes;
    Chunk *chunk = chunk_encode(&slice->values, &slice->column->options);
    free(bytes);
    return chunk;
}

static bool encode_chunk(void *context, u32 thread, u64 task)
{
    const StoreBatch *batch = context;
    const NewSegment *segment = &batch->segments[task / batch->width];
    NewChunk *made = &batch->chunks[task];
    if (made->chunk)
        return true;
    u32 stride = batch->stored->stride;
    u64 first = segment->first - batch->segments->first;
    Slice slice = {&batch->columns[task % batch->width],
                   first,
                   batch->host_rows.memory + first * stride,
                   stride,
                   &batch->buffers[thread],
                   .values.rows = segment->header.rows};
    read_nulls(&slice);
    made->chunk =
        slice.column->sql->type == TYPE_BYTES ? encode_bytes(&slice, &made->payload) : encode_codes(&slice);
    return made->chunk;
}

void batch_encode(StoreBatch *batch)
{
    Query *query = batch->query;
    u64 count = (u64)batch->segment_count * batch->width;
    while (count && batch->chunks[count - 1].chunk)
        count--;
    if (count == 0)
        return;
    batch_fetch(batch, howmany(count, batch->width));
    if (!batch->buffers)
        batch->buffers = malloc(query->budget.threads * sizeof(ColumnBuffers));
    if (batch->buffers)
        workers_run(&(Work){count, query->budget.threads, encode_chunk, batch});
    for (u64 i = 0; i < count; i++)
        if (!batch->chunks[i].chunk)
            query_out_of_memory(query, &host_pool);
}
