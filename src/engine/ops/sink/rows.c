#include "engine/ops/sink/rows.h"

/* Room for a join's rows grows as they come. An estimate alone would empty the cache, or map a huge file. */
#define BELIEVED_FANOUT 4

static StoredRows *lay_out(Query *query, const SinkInput *input, bool keeps_errors)
{
    StoredRows *rows = NEW(query, StoredRows, 1);
    *rows = (StoredRows){.width = input->width, .columns = NEW(query, StoredColumn, input->width)};
    for (u32 i = 0; i < input->width; i++) {
        const SqlValue *column = &input->columns[i];
        rows->columns[i] = (StoredColumn){*column,
                                          {[FIELD_VALUE] = {column->value->min, column->value->max},
                                           [FIELD_NULL] = {column->null->min, column->null->max},
                                           [FIELD_DISPLAY] = {column->display->min, column->display->max}}};
        if (keeps_errors)
            rows->columns[i].fields[FIELD_ERROR] = (Field){column->error->min, column->error->max};
    }
    stored_rows_lay_out(query, rows);
    return rows;
}

static u32 count_transient(const SinkInput *input)
{
    u32 count = 0;
    for (u32 i = 0; i < input->width; i++)
        count += sink_column_is_transient(input, &input->columns[i]);
    return count;
}

/* Each word is put together from its fields, and stored once. `texts` is as in pass_keep. */
static void add_stores(Pass *pass, const SinkInput *input, const SinkPipeline *pipeline,
                       const StoredRows *rows, Node *position, Node *texts)
{
    Graph *graph = pass->graph;
    Action *stores = NEW(graph->query, Action, rows->stride); /* by offset */
    for (u32 i = 0; i < input->width; i++) {
        Node *nodes[] = {input->columns[i].value, input->columns[i].null, input->columns[i].display,
                         input->columns[i].error};
        for (int k = FIELD_VALUE; k < FIELDS_PER_COLUMN; k++) {
            const Field *field = &rows->columns[i].fields[k];
            if (!field->width)
                continue;
            Action *store = &stores[field->offset];
            Node *own = sink_pipeline_node(input, pipeline, nodes[k]);
            bool is_text = k == FIELD_VALUE && sql_is_text(&input->columns[i]);
            Node *bits = field_bits(graph, field, is_text ? pass_keep(pass, own, texts) : own);
            store->value = store->value ? node_op(graph, OP_OR, store->value, bits, NULL) : bits;
            store->width = field->width;
        }
    }
    Node *address = node_element_address(graph, node_address(graph, rows->buffer), position, rows->stride);
    for (u32 offset = 0; offset < rows->stride; offset++)
        pass_store(pass, address, offset, stores[offset].width, stores[offset].value);
}

StoredRows *rows_describe(Binder *binder, const SinkInput *input, double estimated_rows, BufferKind kind)
{
    Query *query = binder->query;
    StoredRows *rows = lay_out(query, input, false);
    rows->buffer = job_sink_buffer(&binder->job, kind, binder->last_use);
    RowsSink *sink = NEW(query, RowsSink, 1);
    *sink = (RowsSink){
        rows->buffer,
        rows->stride,
        input->multiplies ? MAX_ROWS : input->scanned_rows,
        MAX(input->expected_rows, MIN(estimated_rows, BELIEVED_FANOUT * (double)input->scanned_rows)),
        input->enough_rows,
        .count = &rows->count};
    Node *capacity = node_late(&binder->graph, &sink->capacity, I64_MAX);
    u32 transient = count_transient(input);
    KeptTexts *kept = transient ? kept_texts_describe(&binder->graph, transient * sink->expected_rows) : NULL;
    Pass *passes = NEW(query, Pass, input->pipeline_count);
    for (u32 i = 0; i < input->pipeline_count; i++) {
        passes[i] = pass_copy(&input->pipelines[i].pass);
        add_stores(&passes[i], input, &input->pipelines[i], rows, pass_append(&passes[i], capacity, NULL),
                   kept ? kept->store : NULL);
    }
    job_add(&binder->job, (Task){TASK_ROWS, passes, input->pipeline_count, .rows = sink, .kept = kept});
    return rows;
}

static u64 cursor_count(const Pass *pass)
{
    return pass->table ? tile_cursor(pass->table->segment_count, 0) : howmany(pass->rows, TILE_LANES);
}

/* Every row has passed the checks once already. */
static Pass without_checks(const Pass *checked)
{
    Pass pass = *checked;
    pass.action_count = 0;
    for (u32 i = 0; i < checked->action_count; i++)
        if (checked->actions[i].kind != ACTION_CHECK)
            pass_add(&pass, checked->actions[i]);
    return pass;
}

/* Returns where each pipeline's cursors start, and sets the tasks that count. */
static Node **describe_cursors(Binder *binder, const SinkInput *input, u64 *total, const Task **countings)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    u64 count = 0;
    for (u32 i = 0; i < input->pipeline_count; i++)
        count += cursor_count(&input->pipelines[i].pass);
    Buffer *cursors = job_zeros(job, (count + 1) * sizeof(u64), job->stage);
    Node **starts = NEW(binder->query, Node *, input->pipeline_count);
    for (u64 i = 0, first = 0; i < input->pipeline_count;
         first += cursor_count(&input->pipelines[i++].pass)) {
        starts[i] = node_element_address(graph, node_address(graph, cursors), node_constant(graph, first),
                                         sizeof(u64));
        Pass pass = pass_copy(&input->pipelines[i].pass);
        pass_append(&pass, node_constant(graph, MAX_ROWS), starts[i]);
        for (const SqlValue *column = input->columns; column < input->columns + input->width; column++)
            if (sql_is_text(column))
                pass_keep(&pass, sink_pipeline_node(input, &input->pipelines[i], column->value), NULL);
        countings[i] = job_add_pass(job, pass);
    }
    job_add(job, (Task){TASK_PREFIX_SUM, .buffer = cursors, .count = count + 1, .total = total});
    return starts;
}

/* Just enough for the texts that a task has counted. */
static Node *counted_store(Binder *binder, const Task *counting)
{
    Graph *graph = &binder->graph;
    Buffer *words = job_buffer(&binder->job, BUFFER_STREAMED, sizeof(u64), WHOLE_QUERY);
    words->items = &counting->outcome.kept;
    words->padding = TEXT_PADDING;
    return node_op(graph, OP_JOIN_HALVES, node_address(graph, words), node_late(graph, words->items, I64_MAX),
                   NULL);
}

StoredRows *rows_describe_in_order(Binder *binder, const SinkInput *input)
{
    StoredRows *rows = lay_out(binder->query, input, false);
    const Task **countings = NEW(binder->query, const Task *, input->pipeline_count);
    Node **cursors = describe_cursors(binder, input, &rows->count, countings);
    bool keeps_texts = count_transient(input);
    rows->buffer = job_buffer(&binder->job, BUFFER_STREAMED, rows->stride, binder->last_use);
    rows->buffer->items = &rows->count;
    Node *capacity = node_late(&binder->graph, &rows->count, I64_MAX);
    for (u32 i = 0; i < input->pipeline_count && rows->stride; i++) {
        Pass pass = without_checks(&input->pipelines[i].pass);
        add_stores(&pass, input, &input->pipelines[i], rows, pass_append(&pass, capacity, cursors[i]),
                   keeps_texts ? counted_store(binder, countings[i]) : NULL);
        job_add_pass(&binder->job, pass);
    }
    return rows;
}

StoredRows *rows_describe_at(Binder *binder, Pass pass, SqlValue *columns, u32 width, Node *position,
                             const u64 *count)
{
    SinkInput input = {&(SinkPipeline){pass}, 1, columns, width};
    StoredRows *rows = lay_out(binder->query, &input, true);
    rows->buffer = job_buffer(&binder->job, BUFFER_STREAMED, rows->stride, binder->job.stage);
    rows->buffer->items = count;
    assert(count_transient(&input) == 0);
    add_stores(&pass, &input, input.pipelines, rows, position, NULL);
    if (rows->stride)
        job_add_pass(&binder->job, pass);
    return rows;
}
