#include "engine/output/store.h"

#include <stdlib.h>

#include "engine/output/store_batch.h"
#include "engine/runtime/ask.h"

/* Unencoded. It bounds what the backend maps at a time, and leaves many threads a chunk each. */
#define MAX_BATCH_BYTES (128 << 20)

static void free_chunks(StoreBatch *batch)
{
    for (u64 i = 0; i < (u64)batch->segment_count * batch->width; i++) {
        free(batch->chunks[i].chunk);
        batch->chunks[i] = (NewChunk){0};
    }
}

static void free_batch(void *owned)
{
    StoreBatch *batch = owned;
    free_chunks(batch);
    free(batch->scratch.memory);
    free(batch->buffers);
}

static StoreBatch *create_batch(Query *query, const Relation *relation, const StoreRequest *request)
{
    u32 width = request->target->width;
    StoreBatch *batch = NEW(query, StoreBatch, 1);
    *batch = (StoreBatch){query,
                          request->target,
                          relation->stored,
                          NEW(query, TargetColumn, width),
                          width,
                          .max_bytes =
                              MIN(MAX_BATCH_BYTES, MIN(host_pool.budget, query->device->pool->budget) / 8),
                          .chunks = NEW(query, NewChunk, (u64)MAX_BATCH_SEGMENTS * width)};
    query_own(query, free_batch, batch);
    for (u32 i = 0; i < width; i++) {
        const StoreColumn *wanted = &request->columns[i];
        batch->columns[i] = (TargetColumn){wanted->column,
                                           &relation->columns[wanted->column],
                                           NULL,
                                           relation->stored->columns[wanted->column].fields,
                                           {.approximation_bits = wanted->approximation_bits,
                                            .preferred = &batch->columns[i].model,
                                            .forced = wanted->encoding != NONE,
                                            .encoding = MAX(wanted->encoding, 0)},
                                           {wanted->model_step, wanted->model_approximation_bits,
                                            wanted->model_residual_bits, wanted->model_tile_offsets}};
    }
    /* Once a segment has been sent, running short of memory is an error and no longer a fallback. */
    if (query->device->make_planes)
        batch_device_memory(
            batch, MIN(relation->positions * width * request->target->value_overhead, batch->max_bytes));
    return batch;
}

/* The next batch prefers this one's widest layout, so that the column's widths settle. */
static void learn_from_chunks(const StoreBatch *batch, u32 index)
{
    TargetColumn *column = &batch->columns[index];
    PackedLayout widest = {0};
    column->chose_packing = true;
    for (u64 i = 0; i < batch->segment_count; i++) {
        PackedLayout layout;
        bool packed = chunk_packed_layout(batch->chunks[i * batch->width + index].chunk, &layout);
        column->chose_packing &= packed;
        if (packed && layout_width(layout) >= layout_width(widest))
            widest = layout;
    }
    column->model = widest;
}

static void send_batch(const StoreBatch *batch)
{
    Query *query = batch->query;
    const NewChunk *made = batch->chunks;
    writer_put_u64(&query->request->outgoing, batch->segment_count);
    for (u32 i = 0; i < batch->segment_count; i++) {
        writer_put(&query->request->outgoing, &batch->segments[i].header, sizeof(StoreSegment));
        for (u32 k = 0; k < batch->width; k++, made++) {
            StoreChunk header = {chunk_size(made->chunk), made->payload, made->image != NULL};
            writer_put(&query->request->outgoing, &header, sizeof header);
            writer_put(&query->request->outgoing, made->chunk, header.size);
        }
    }
    ask_to_store(query);
}

/* Batches start small, so that the backend writes one while the next is encoded. */
void store_rows(Query *query, const Relation *relation)
{
    StoreBatch *batch = create_batch(query, relation, &query->request->store);
    query->budget.may_wait_for_compiler = true; /* no other device can take over from here */
    for (u64 first = 0, rows = 1; first < relation->positions;) {
        QueryMark mark = query_mark(query);
        u64 end = batch_cut(batch, first, rows);
        batch_pack_on_device(batch);
        batch_encode(batch);
        for (u32 i = 0; i < batch->width; i++)
            learn_from_chunks(batch, i);
        send_batch(batch);
        free_chunks(batch);
        query_rewind(query, mark);
        rows = 2 * (end - first);
        first = end;
    }
}
