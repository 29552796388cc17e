/* Cuts a batch's rows into segments, and brings to the host those that it must encode. */
#include "engine/output/store_batch.h"

#include <stdlib.h>

#include "engine/runtime/workers.h"
#include "engine/schedule/schedule.h"

#define DECIMAL_BYTES 8 /* about the payload of a numeric */
#define ROWS_PER_TASK 16384

void *batch_host_memory(StoreBatch *batch, Reusable *reusable, u64 size)
{
    if (size >= reusable->size) {
        free(reusable->memory);
        *reusable = (Reusable){malloc(2 * size + 1), 2 * size + 1};
        if (!reusable->memory)
            query_out_of_memory(batch->query, &host_pool);
    }
    return reusable->memory;
}

void *batch_device_memory(StoreBatch *batch, u64 size)
{
    Query *query = batch->query;
    if (size >= batch->on_device.size) {
        query_free(query, batch->on_device.memory);
        batch->on_device = (Reusable){query_allocate(query, size + 1, WHOLE_QUERY), size + 1};
    }
    return batch->on_device.memory;
}

static void fetch_rows(StoreBatch *batch, u64 first, u64 count)
{
    batch->host_rows = host_rows_view(batch->query, batch->stored, first, count);
}

static u64 bytes_without_texts(const StoreBatch *batch)
{
    u64 bytes = 0;
    for (u32 i = 0; i < batch->width; i++)
        bytes += batch->target->value_overhead + (batch->columns[i].sql->scale ? DECIMAL_BYTES : 0);
    return bytes;
}

static bool has_texts(const StoreBatch *batch)
{
    for (u32 i = 0; i < batch->width; i++)
        if (batch->columns[i].sql->type == TYPE_BYTES)
            return true;
    return false;
}

static void measure_rows(void *context, u64 first, u64 end)
{
    const StoreBatch *batch = context;
    u64 *sizes = (u64 *)batch->scratch.memory;
    memset(sizes + first, 0, (end - first) * sizeof *sizes);
    for (const TargetColumn *column = batch->columns; column < batch->columns + batch->width; column++)
        for (u64 i = first; column->sql->type == TYPE_BYTES && i < end; i++)
            sizes[i] += host_rows_text_bound(&batch->host_rows, i, column->index);
}

/* The size of each row's texts, or NULL if there are none. */
static const u64 *measure_texts(StoreBatch *batch, u64 first, u64 count)
{
    batch->host_rows.count = 0;
    if (!has_texts(batch))
        return NULL;
    fetch_rows(batch, first, count);
    const u64 *sizes = batch_host_memory(batch, &batch->scratch, count * sizeof *sizes);
    workers_run_slices(batch->query->budget.threads, count, ROWS_PER_TASK, measure_rows, batch);
    return sizes;
}

static StoreSegment fill_segment(const u64 *text_sizes, u64 rows, u64 row_bytes, u64 max_bytes)
{
    StoreSegment segment = {0};
    if (!text_sizes)
        return (StoreSegment){.rows = rows, .bytes = rows * row_bytes};
    while (segment.rows < rows && segment.bytes < max_bytes)
        segment.bytes += row_bytes + text_sizes[segment.rows++];
    return segment;
}

u64 batch_cut(StoreBatch *batch, u64 first, u64 rows)
{
    u64 row_bytes = bytes_without_texts(batch), max_bytes = batch->target->max_segment_bytes;
    u64 full = MIN(roundup(max_bytes / row_bytes + 1, TILE_ROWS), SEGMENT_MAX_ROWS);
    u64 left = batch->stored->count - first, done = 0;
    rows = MIN(roundup(MIN(rows, batch->max_bytes / row_bytes + 1), full), left);
    const u64 *text_sizes = measure_texts(batch, first, rows);

    batch->segment_count = 0;
    for (u64 bytes = 0;
         done < rows && bytes < batch->max_bytes && batch->segment_count < MAX_BATCH_SEGMENTS;) {
        StoreSegment header =
            fill_segment(text_sizes ? text_sizes + done : NULL, MIN(full, rows - done), row_bytes, max_bytes);
        if (header.rows < full && header.bytes < max_bytes && rows < left)
            break; /* the next batch will fill it */
        batch->segments[batch->segment_count++] = (NewSegment){first + done, header};
        done += header.rows;
        bytes += header.bytes;
    }
    return first + done;
}

void batch_fetch(StoreBatch *batch, u32 segments)
{
    u64 count = 0;
    for (u32 i = 0; i < segments; i++)
        count += batch->segments[i].header.rows;
    if (batch->host_rows.count < count)
        fetch_rows(batch, batch->segments->first, count);
    batch->host_rows.count = count;
    for (TargetColumn *column = batch->columns; column < batch->columns + batch->width; column++)
        if (column->sql->type == TYPE_BYTES)
            column->texts = host_rows_fetch_texts(&batch->host_rows, column->index);
}
