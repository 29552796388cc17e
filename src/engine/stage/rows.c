/* The sink that stores rows. Their number is guessed, and the pipelines run again if it proves too low. */
#include "engine/stage/stage.h"

#define GROWTH 8
#define FREE_BYTES (32 << 20)

StoredRows *rows_lay_out(Query *query, const Inflow *inflow)
{
    StoredRows *rows = NEW(query, StoredRows, 1);
    *rows = (StoredRows){.width = inflow->width, .columns = NEW(query, StoredColumn, inflow->width)};
    for (u32 i = 0; i < inflow->width; i++) {
        const Bound *input = &inflow->inputs[i];
        rows->columns[i] = (StoredColumn){*input,
                                          {[FIELD_VALUE] = {input->value->min, input->value->max},
                                           [FIELD_NULL] = {input->null->min, input->null->max},
                                           [FIELD_DISPLAY] = {input->display->min, input->display->max}}};
        if (bound_is_text(input)) /* even a constant one, so that export can rewrite its address */
            rows->columns[i].fields[FIELD_VALUE] = (Field){I128_MIN, I128_MAX};
    }
    stored_rows_lay_out(query, rows);
    return rows;
}

/* Each word is put together from its fields, and stored once. */
void rows_add_stores(Pass *pass, const Inflow *inflow, const Feeder *feeder, const StoredRows *rows,
                     Node *position)
{
    Graph *graph = pass->graph;
    Action *stores = NEW(graph->query, Action, rows->stride); /* by offset */
    for (u32 i = 0; i < inflow->width; i++) {
        Node *nodes[] = {inflow->inputs[i].value, inflow->inputs[i].null, inflow->inputs[i].display};
        for (int k = FIELD_VALUE; k <= FIELD_DISPLAY; k++) {
            const Field *field = &rows->columns[i].fields[k];
            if (!field->width)
                continue;
            Action *store = &stores[field->offset];
            Node *bits = field_bits(graph, field, feeder_node(inflow, feeder, nodes[k]));
            store->value = store->value ? node_op(graph, OP_OR, store->value, bits, NULL) : bits;
            store->width = field->width;
        }
    }
    Node *address = node_element_address(graph, rows->memory, position, rows->stride);
    for (u32 offset = 0; offset < rows->stride; offset++)
        pass_store(pass, address, offset, stores[offset].width, stores[offset].value);
}

static void add_sink(Pass *pass, const Inflow *inflow, const Feeder *feeder, const StoredRows *rows,
                     u64 capacity)
{
    Graph *graph = pass->graph;
    Node *position = node_defined(graph, 0, node_row(graph)->max);
    pass_add(pass,
             (Action){ACTION_APPEND, node_parameter(graph, capacity, position->origin), .result = position});
    rows_add_stores(pass, inflow, feeder, rows, position);
}

static bool fill(const Inflow *inflow, StoredRows *rows, u64 capacity)
{
    Outcome outcome = {0};
    for (const Feeder *feeder = inflow->feeders; feeder < inflow->feeders + inflow->feeder_count; feeder++) {
        Pass pass = pass_copy(&feeder->pass);
        if (!feeder->marks_only)
            add_sink(&pass, inflow, feeder, rows, capacity);
        if (!pass_run(&pass, &outcome))
            return false;
    }
    rows->count = outcome.claimed;
    return true;
}

/* Rows that outgrow a device are written to host memory. */
static bool fill_within(Run *run, const Inflow *inflow, StoredRows *rows, u64 capacity, bool outbound)
{
    Query *query = run->query;
    rows->memory = (outbound ? query_allocate_outbound
                             : query_allocate_anywhere)(query, capacity * rows->stride, run->last_use);
    if (fill(inflow, rows, capacity))
        return true;
    query_free(query, rows->memory);
    return false;
}

static Relation *collect(Run *run, const Inflow *inflow, double estimated_rows, bool outbound)
{
    Query *query = run->query;
    StoredRows *rows = rows_lay_out(query, inflow);
    u64 room = query_room(query), stride = MAX(rows->stride, 1);
    u64 most = inflow->multiplies ? (u64)node_row(&run->binder.graph)->max : inflow->scanned_rows;
    u64 limit = MIN(
        most, rows->stride ? MAX(room, query->machine->is_host ? 0 : host_pool.budget / 2) / stride : most);
    u64 expected = (u64)MIN(MAX(inflow->expected_rows, estimated_rows), (double)limit);
    u64 capacity = MIN(MAX(4 * expected, MIN(FREE_BYTES, room / 4) / stride + 1), limit);
    if (expected <= room / stride)
        capacity = MIN(capacity, MAX(room / stride / 4, MIN(2 * expected, room / stride)));
    for (; !fill_within(run, inflow, rows, capacity, outbound); capacity = MIN(capacity * GROWTH + 1, limit))
        if (capacity == limit)
            query_out_of_memory(query, &host_pool);
    if (query->rehearsing)
        rows->count =
            MIN(MAX(estimated_rows > 0 ? (u64)MIN(estimated_rows, (double)limit) : expected, 1), capacity);
    query_shrink(query, rows->memory, rows->count * rows->stride);
    return relation_of_stored(&run->binder, rows);
}

Relation *rows_collect(Run *run, const Inflow *inflow, double estimated_rows)
{
    bool is_result = run->last_use == WHOLE_QUERY && !run->query->request->store.target;
    return collect(run, inflow, estimated_rows, is_result);
}

Relation *rows_collect_for_host(Run *run, const Relation *relation)
{
    Inflow inflow = inflow_of_relation(run, relation, run->binder.yes, relation->columns, relation->width);
    return collect(run, &inflow, 0, true);
}
