#include "engine/output/store.h"

#include <limits.h>
#include <stdlib.h>

#include "engine/runtime/backend.h"
#include "engine/stage/sort.h"
#include "engine/output/store_batch.h"

/* Unencoded. It bounds what the backend maps at a time, and leaves many threads a chunk each. */
#define MAX_BATCH_BYTES (128 << 20)

/* Where no code can hold a value or the table refuses a row, PostgreSQL takes the rows and says so. */
static bool all_storable(Run *run, const Relation *relation, const StoreRequest *request)
{
    Graph *graph = &run->binder.graph;
    i32 condition = request->target->condition;
    Node *refused = condition == NONE ? run->binder.no : node_not(graph, relation->columns[condition].value);
    for (u32 i = 0; i < request->target->width; i++) {
        const Bound *column = &relation->columns[request->columns[i].column];
        if (column->type == TYPE_EXACT)
            refused = node_or(
                graph, refused,
                node_and_not(graph, node_outside(graph, column->value, I64_MIN, I64_MAX), column->null));
    }
    if (node_is_constant(refused))
        return !refused->min;
    Pass pass = {graph, relation->positions};
    pass_filter(&pass, refused);
    pass_add(&pass, (Action){ACTION_APPEND, run->binder.no, .result = node_defined(graph, 0, 1)});
    return pass_run(&pass, &(Outcome){0});
}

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
    free(batch->row_copies.memory);
    free(batch->text_copies.memory);
    free(batch->scratch.memory);
    free(batch->buffers);
}

static StoreBatch *create_batch(Run *run, const Relation *relation, const StoreRequest *request)
{
    Query *query = run->query;
    u32 width = request->target->width;
    StoreBatch *batch = NEW(query, StoreBatch, 1);
    *batch = (StoreBatch){run,
                          request->target,
                          relation->stored,
                          NEW(query, TargetColumn, width),
                          width,
                          .max_bytes =
                              MIN(MAX_BATCH_BYTES, MIN(host_pool.budget, query->machine->pool->budget) / 8),
                          .chunks = NEW(query, NewChunk, (u64)MAX_BATCH_SEGMENTS * width)};
    query_own(query, free_batch, batch);
    for (u32 i = 0; i < width; i++) {
        const StoreColumn *wanted = &request->columns[i];
        batch->columns[i] = (TargetColumn){&relation->columns[wanted->column],
                                           relation->stored->columns[wanted->column].fields,
                                           {.approximation_bits = wanted->approximation_bits,
                                            .preferred = &batch->columns[i].model,
                                            .forced = wanted->encoding != NONE,
                                            .encoding = MAX(wanted->encoding, 0)},
                                           {wanted->model_step, wanted->model_approximation_bits,
                                            wanted->model_residual_bits, wanted->model_tile_offsets}};
    }
    /* Once a segment has been sent, running short of memory is an error and no longer a fallback. */
    if (!query->machine->is_host)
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
    Query *query = batch->run->query;
    const NewChunk *made = batch->chunks;
    writer_put_u64(&query->outgoing, batch->segment_count);
    for (u32 i = 0; i < batch->segment_count; i++) {
        writer_put(&query->outgoing, &batch->segments[i].header, sizeof(StoreSegment));
        for (u32 k = 0; k < batch->width; k++, made++) {
            StoreChunk header = {chunk_size(made->chunk), made->payload, made->image != NULL};
            writer_put(&query->outgoing, &header, sizeof header);
            writer_put(&query->outgoing, made->chunk, header.size);
        }
    }
    backend_store(query);
}

/* Batches start small, so that the backend writes one while the next is encoded. */
static void store_rows(Run *run, const Relation *relation)
{
    Query *query = run->query;
    StoreBatch *batch = create_batch(run, relation, &query->request->store);
    query->may_wait_for_compiler = true; /* no other machine can take over from here */
    for (u64 first = 0, rows = 1; first < relation->positions;) {
        u64 end = batch_cut(batch, first, rows);
        batch_pack_on_device(batch);
        batch_encode(batch);
        for (u32 i = 0; i < batch->width; i++)
            learn_from_chunks(batch, i);
        send_batch(batch);
        free_chunks(batch);
        rows = 2 * (end - first);
        first = end;
    }
}

/* The host finds the order, and the rows are moved where they lie. */
static const Relation *in_sorted_order(Run *run, const Relation *relation, const Stage *stage)
{
    Query *query = run->query;
    Graph *graph = &run->binder.graph;
    HostRows rows = host_rows_fetch(run, relation);
    const u32 *order =
        rows_sort(&rows, stage_sort_keys(query->program, stage), stage_sort_key_count(stage)).positions;
    StoredRows *sorted = NEW(query, StoredRows, 1);
    *sorted = *rows.stored;
    sorted->memory = query_allocate(query, sorted->count * sorted->stride, WHOLE_QUERY);

    Node *slot = node_element_address(graph, query_place(query, order, sorted->count * sizeof *order),
                                      node_row(graph), sizeof *order);
    Node *position = node_ranged(graph, OP_AND, node_load(graph, slot, 0, sizeof *order, INT_MIN, INT_MAX),
                                 node_literal(graph, UINT_MAX), NULL, 0, UINT_MAX);
    Node *row = node_op(graph, OP_JOIN_HALVES,
                        node_element_address(graph, rows.stored->memory, position, sorted->stride),
                        node_literal(graph, sorted->stride), NULL);
    Pass pass = {graph, sorted->count};
    pass_add(&pass, (Action){ACTION_COPY_BYTES, row,
                             node_element_address(graph, sorted->memory, node_row(graph), sorted->stride)});
    pass_run(&pass, &(Outcome){0});
    query_free(query, rows.stored->memory);
    return relation_of_stored(&run->binder, sorted);
}

Rows store_result(Run *run, const Relation *relation, const Stage *stage)
{
    const StoreRequest *request = &run->query->request->store;
    if (stage->order.count)
        relation = in_sorted_order(run, relation, stage);
    if (relation->most_rows >= request->target->min_rows && !relation_is_stored(relation)) {
        Inflow inflow =
            inflow_of_relation(run, relation, run->binder.yes, relation->columns, relation->width);
        relation = rows_collect_in_order(run, &inflow);
    }
    if (relation->most_rows < request->target->min_rows || !all_storable(run, relation, request))
        return relation_export(run, relation);
    store_rows(run, relation);
    return (Rows){.width = relation->width};
}
