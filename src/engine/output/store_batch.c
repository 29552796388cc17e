/* Cuts a batch's rows into segments, and brings to the host those that it must encode. */
#include "engine/output/store_batch.h"

#include <stdlib.h>

#include "engine/runtime/workers.h"

#define DECIMAL_BYTES 8 /* about the payload of a numeric */
#define ROWS_PER_TASK 16384

void *batch_host_memory(StoreBatch *batch, Reusable *reusable, u64 size)
{
    if (size >= reusable->size) {
        free(reusable->memory);
        *reusable = (Reusable){malloc(2 * size + 1), 2 * size + 1};
        if (!reusable->memory)
            query_out_of_memory(batch->run->query, &host_pool);
    }
    return reusable->memory;
}

void *batch_device_memory(StoreBatch *batch, u64 size)
{
    Query *query = batch->run->query;
    if (size >= batch->on_device.size) {
        query_free(query, batch->on_device.memory);
        batch->on_device = (Reusable){query_allocate(query, size + 1, WHOLE_QUERY), size + 1};
    }
    return batch->on_device.memory;
}

static void fetch_rows(StoreBatch *batch, u64 first, u64 count)
{
    Query *query = batch->run->query;
    u64 stride = batch->stored->stride;
    const char *rows = batch->stored->memory + first * stride;
    batch->host_row_count = count;
    batch->host_rows = rows;
    if (query->machine->is_host)
        return;
    batch->host_rows = batch_host_memory(batch, &batch->row_copies, count * stride);
    query->machine->download(query, batch->row_copies.memory, rows, count * stride);
}

static u64 bytes_without_texts(const StoreBatch *batch)
{
    u64 bytes = 0;
    for (u32 i = 0; i < batch->width; i++)
        bytes += batch->target->value_overhead + (batch->columns[i].bound->scale ? DECIMAL_BYTES : 0);
    return bytes;
}

static bool has_texts(const StoreBatch *batch)
{
    for (u32 i = 0; i < batch->width; i++)
        if (batch->columns[i].bound->type == TYPE_BYTES)
            return true;
    return false;
}

static void measure_rows(void *context, u64 first, u64 end)
{
    const StoreBatch *batch = context;
    u64 *sizes = (u64 *)batch->scratch.memory;
    memset(sizes + first, 0, (end - first) * sizeof *sizes);
    for (const TargetColumn *column = batch->columns; column < batch->columns + batch->width; column++)
        for (u64 i = first; column->bound->type == TYPE_BYTES && i < end; i++) {
            const char *row = batch->host_rows + i * batch->stored->stride;
            if (!field_read(&column->fields[FIELD_NULL], row))
                sizes[i] += text_size(column_text(column, row));
        }
}

/* The size of each row's texts, or NULL if there are none. */
static const u64 *measure_texts(StoreBatch *batch, u64 first, u64 count)
{
    batch->host_row_count = 0;
    if (!has_texts(batch))
        return NULL;
    fetch_rows(batch, first, count);
    const u64 *sizes = batch_host_memory(batch, &batch->scratch, count * sizeof *sizes);
    workers_run_slices(batch->run->query->threads, count, ROWS_PER_TASK, measure_rows, batch);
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

/* Sets where each row's text will start among the column's, and returns their size. */
static u64 place_texts(const StoreBatch *batch, const TargetColumn *column, u64 count, u64 *starts)
{
    u64 size = 0;
    for (u64 i = 0; i < count; i++) {
        const char *row = batch->host_rows + i * batch->stored->stride;
        starts[i] = size;
        size += field_read(&column->fields[FIELD_NULL], row) ? 0 : text_size(column_text(column, row));
    }
    return size;
}

static void download_texts(StoreBatch *batch, const TargetColumn *column, u64 count, const u64 *starts,
                           char *bytes, u64 size)
{
    Query *query = batch->run->query;
    Binder *binder = &batch->run->binder;
    Graph *graph = &binder->graph;
    u64 *placed = batch_device_memory(batch, count * sizeof *starts + size);
    query->machine->upload(query, placed, starts, count * sizeof *starts);
    Node *first = node_parameter(graph, batch->segments->first, ++graph->origins);
    Bound own = bound_at_row(binder, *column->bound, node_add(graph, node_row(graph), first));
    Node *start =
        node_load(graph, node_element_address(graph, placed, node_row(graph), 8), 0, 8, 0, 1LL << 48);
    Pass pass = {graph, count};
    pass_filter(&pass, node_not(graph, own.null));
    pass_add(&pass,
             (Action){ACTION_COPY_BYTES, own.value, node_element_address(graph, placed + count, start, 1)});
    pass_run(&pass, &(Outcome){0});
    query->machine->download(query, bytes, placed + count, size);
}

/* A Text starts with its address. Returns the size of the bytes, which it puts at `bytes`. */
static u64 fetch_texts(StoreBatch *batch, const TargetColumn *column, u64 count, char *bytes)
{
    u64 *starts = batch_host_memory(batch, &batch->scratch, count * sizeof *starts);
    u64 size = place_texts(batch, column, count, starts);
    download_texts(batch, column, count, starts, bytes, size);
    for (u64 i = 0; i < count; i++) {
        const char *address = bytes + starts[i];
        memcpy(batch->row_copies.memory + i * batch->stored->stride + column->fields[FIELD_VALUE].offset,
               (const void *)&address, sizeof address);
    }
    return size;
}

void batch_fetch(StoreBatch *batch, u32 segments)
{
    u64 count = 0, bytes = 0, used = 0;
    for (u32 i = 0; i < segments; i++) {
        count += batch->segments[i].header.rows;
        bytes += batch->segments[i].header.bytes;
    }
    if (batch->host_row_count < count)
        fetch_rows(batch, batch->segments->first, count);
    for (const TargetColumn *column = batch->columns; column < batch->columns + batch->width; column++)
        if (bound_is_text(column->bound) && !batch->run->query->machine->is_host)
            used += fetch_texts(batch, column, count,
                                (char *)batch_host_memory(batch, &batch->text_copies, bytes) + used);
}
