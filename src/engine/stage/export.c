/* Brings a relation's rows to the host, as values. */
#include "engine/runtime/workers.h"
#include "engine/bind/host_rows.h"

/* Less is done sooner than another thread could be woken for it. */
#define TASK_VALUES 32768

/* Where a text's bytes are, and where among the result's they go. */
typedef struct TextCopy {
    Text text;
    u64 offset;
    u64 unused;
} TextCopy;

typedef struct Export {
    const HostRows *rows;
    const u32 *positions;
    u64 count;
    u32 first;
    u32 width;
    Value *values;
} Export;

HostRows host_rows_fetch(Run *run, const Relation *relation)
{
    Query *query = run->query;
    if (!relation_is_stored(relation))
        relation = rows_collect_for_host(run, relation);
    const StoredRows *stored = relation->stored;
    if (query->machine->is_host)
        return (HostRows){run, stored, stored->memory};
    if (stored->count * stored->stride > host_pool.budget / 4)
        query_out_of_memory(query, &host_pool);
    char *memory = query_new(query, stored->count, stored->stride);
    query->machine->download(query, memory, stored->memory, stored->count * stored->stride);
    return (HostRows){run, stored, memory};
}

typedef struct FieldReading {
    const HostRows *rows;
    const Field *field;
    i64 *values;
} FieldReading;

static void read_field(void *context, u64 first, u64 end)
{
    const FieldReading *reading = context;
    u64 stride = reading->rows->stored->stride;
    field_read_many(reading->field, reading->rows->memory + first * stride, stride, end - first,
                    reading->values + first);
}

i64 *host_rows_read_all(const HostRows *rows, u32 column, int field)
{
    Query *query = rows->run->query;
    FieldReading reading = {rows, &rows->stored->columns[column].fields[field],
                            NEW(query, i64, rows->stored->count)};
    workers_run_slices(query->threads, rows->stored->count, TASK_VALUES, read_field, &reading);
    return reading.values;
}

/* `out` starts as all zero. Filling it in place is several times faster than returning a Value. */
static inline void read_value(const StoredColumn *column, const char *row, Value *out)
{
    const Bound *form = &column->form;
    if (field_read(&column->fields[FIELD_NULL], row)) {
        out->state = VALUE_NULL;
        return;
    }
    i128 value = field_read(&column->fields[FIELD_VALUE], row);
    if (form->type == TYPE_BYTES) {
        Text text = form->strings ? form->strings->texts[value] : value;
        out->offset = (u64)text_bytes(text);
        out->length = text_size(text);
        return;
    }
    out->scale = (u8)field_read(&column->fields[FIELD_DISPLAY], row);
    if (out->scale < form->scale)
        value /= power_of_ten(form->scale - out->scale);
    out->low = (u64)value;
    out->high = (i64)(value >> 64);
}

Value host_rows_value(const HostRows *rows, u64 row, u32 column)
{
    Value value = {0};
    read_value(&rows->stored->columns[column], rows->memory + row * rows->stored->stride, &value);
    return value;
}

static void fill_values(void *context, u64 first, u64 end)
{
    const Export export = *(Export *)context;
    const StoredRows *stored = export.rows->stored;
    for (u64 i = first; i < end; i++) {
        const char *row = export.rows->memory + (export.positions ? export.positions[i] : i) * stored->stride;
        for (u32 k = 0; k < export.width; k++)
            read_value(&stored->columns[export.first + k], row, &export.values[i * export.width + k]);
    }
}

/* One pass gathers the texts of every column, so all queries share its kernel. */
static void download_texts(Run *run, const TextCopy *copies, u64 count, char *bytes, u64 size)
{
    Query *query = run->query;
    Graph *graph = &run->binder.graph;
    char *gathered = query_allocate(query, size, WHOLE_QUERY);
    Node *copy = node_element_address(graph, query_place(query, copies, count * sizeof *copies),
                                      node_row(graph), sizeof *copies);
    Node *offset = node_load(graph, copy, offsetof(TextCopy, offset), sizeof(u64), 0, 1LL << 48);
    Pass pass = {graph, count};
    pass_add(&pass, (Action){ACTION_COPY_BYTES, node_load(graph, copy, 0, sizeof(Text), I128_MIN, I128_MAX),
                             node_element_address(graph, gathered, offset, 1)});
    pass_run(&pass, &(Outcome){0});
    query->machine->download(query, bytes, gathered, size);
}

static bool is_on_device(const Export *export, u32 column)
{
    const HostRows *rows = export->rows;
    return !rows->run->query->machine->is_host &&
           bound_is_text(&rows->stored->columns[export->first + column].form);
}

/* Gives offsets to the texts that lie on the device, or to the others, and copies or lists them. */
static void place_texts(const Export *export, TextCopy *copies, char *bytes, u64 *used)
{
    for (u32 k = 0; k < export->width; k++) {
        if (export->rows->stored->columns[export->first + k].form.type != TYPE_BYTES ||
            is_on_device(export, k) != (copies != NULL))
            continue;
        for (u64 i = 0; i < export->count; i++) {
            Value *value = &export->values[i * export->width + k];
            if (copies)
                *copies++ = (TextCopy){text_make((const void *)value->offset, value->length), *used};
            else if (value->length)
                memcpy(bytes + *used, (const void *)value->offset, value->length);
            value->offset = *used;
            *used += value->length;
        }
    }
}

static void gather_texts(const Export *export, Rows *result)
{
    Query *query = export->rows->run->query;
    u64 size = 0, remote_count = 0;
    for (u32 k = 0; k < export->width; k++) {
        if (export->rows->stored->columns[export->first + k].form.type != TYPE_BYTES)
            continue;
        for (u64 i = 0; i < export->count; i++)
            size += export->values[i * export->width + k].length;
        remote_count += is_on_device(export, k) ? export->count : 0;
    }
    if (size > host_pool.budget / 4)
        query_out_of_memory(query, &host_pool);

    char *bytes = NEW(query, char, size + TEXT_PADDING);
    TextCopy *copies = NEW(query, TextCopy, remote_count);
    place_texts(export, copies, bytes, &result->byte_count);
    if (result->byte_count > 0)
        download_texts(export->rows->run, copies, remote_count, bytes, result->byte_count);
    place_texts(export, NULL, bytes, &result->byte_count);
    result->bytes = bytes;
}

Rows host_rows_values(const HostRows *rows, const u32 *positions, u64 count, u32 first, u32 width)
{
    Query *query = rows->run->query;
    if (count * width > host_pool.budget / 4 / sizeof(Value))
        query_out_of_memory(query, &host_pool);
    Export export = {rows, positions, count, first, width, NEW(query, Value, count * width)};
    workers_run_slices(query->threads, count, howmany(TASK_VALUES, MAX(width, 1)), fill_values, &export);
    Rows result = {count, width, export.values};
    gather_texts(&export, &result);
    return result;
}

Rows relation_export(Run *run, const Relation *relation)
{
    HostRows rows = host_rows_fetch(run, relation);
    return host_rows_values(&rows, NULL, rows.stored->count, 0, rows.stored->width);
}
