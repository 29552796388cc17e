#include "engine/ops/window/lists.h"

#define MAX_VALUE_BYTES ((1 << 30) - 8) /* what a datum holds */

/* A pass that is to write each row's bytes at `address`. */
typedef struct ListWriter {
    Pass pass;
    Node *address;
    Buffer *bytes;
    Buffer *offsets;
} ListWriter;

static ListWriter start_writing(Neighbours *neighbours, Node *included, Node *size)
{
    Binder *binder = neighbours->binder;
    Graph *graph = &binder->graph;
    ListWriter writer = {{graph, neighbours->relation->positions}};
    const u64 *total = NULL;
    writer.offsets =
        neighbours_prefix_sums(neighbours, node_select(graph, included, size, binder->no), &total);
    writer.bytes = job_buffer(&binder->job, BUFFER_STREAMED, 1, WHOLE_QUERY);
    writer.bytes->items = total;
    writer.bytes->padding = TEXT_PADDING;
    writer.address = node_op(graph, OP_ADD, node_address(graph, writer.bytes),
                             prefix_sum_before(graph, writer.offsets, node_row(graph)), NULL);
    pass_filter(&writer.pass, included);
    return writer;
}

static SqlValue finish_writing(Binder *binder, const ListWriter *writer, Range range)
{
    Graph *graph = &binder->graph;
    job_add_pass(&binder->job, writer->pass);
    Node *start = prefix_sum_before(graph, writer->offsets, range.first);
    Node *size = node_op(graph, OP_SUB, prefix_sum_before(graph, writer->offsets, range.end), start, NULL);
    Node *address = node_op(graph, OP_ADD, node_address(graph, writer->bytes), start, NULL);
    SqlValue sql = sql_plain(
        binder, TYPE_BYTES,
        node_op(graph, OP_JOIN_HALVES, address, binder_fit(binder, size, 0, MAX_VALUE_BYTES), NULL));
    sql.error = binder_take_raised(binder);
    return sql;
}

static Node *text_or_nothing(Binder *binder, const SqlValue *sql)
{
    return node_select(&binder->graph, sql->null, empty_text_node(&binder->graph), sql_text(binder, sql));
}

static void copy_text(ListWriter *writer, Node *offset, Node *text)
{
    pass_add(&writer->pass, (Action){ACTION_COPY_BYTES, text,
                                     node_op(writer->pass.graph, OP_ADD, writer->address, offset, NULL)});
}

SqlValue list_joined(Neighbours *neighbours, const SqlValue *text, const SqlValue *separator, Range range)
{
    Binder *binder = neighbours->binder;
    Graph *graph = &binder->graph;
    neighbours_check(neighbours, node_or(graph, text->error, separator->error));
    Node *first = text_or_nothing(binder, separator), *second = sql_text(binder, text);
    ListWriter writer =
        start_writing(neighbours, node_not(graph, text->null),
                      node_add(graph, text_size_node(graph, first), text_size_node(graph, second)));
    copy_text(&writer, binder->no, first);
    copy_text(&writer, text_size_node(graph, first), second);
    return finish_writing(binder, &writer, range);
}

static Node *header_field(Graph *graph, Node *value, size_t offset)
{
    return node_mul(graph, value, node_literal(graph, 1LL << 8 * offset));
}

static Node *element_header(Graph *graph, const SqlValue *value, Node *size)
{
    Node *header =
        node_add(graph, header_field(graph, value->null, offsetof(ListElement, is_null)),
                 header_field(graph, node_literal(graph, value->scale), offsetof(ListElement, scale)));
    header = node_add(
        graph, header,
        header_field(graph, node_literal(graph, value->long_digits > 0), offsetof(ListElement, is_long)));
    header = node_add(graph, header, header_field(graph, value->display, offsetof(ListElement, shown)));
    return node_add(graph, header, header_field(graph, size, offsetof(ListElement, size)));
}

SqlValue list_elements(Neighbours *neighbours, const SqlValue *value, const SqlValue *included, Range range)
{
    Binder *binder = neighbours->binder;
    Graph *graph = &binder->graph;
    neighbours_check(neighbours, node_or(graph, value->error, included->error));
    Node *text = sql_lies_as_bytes(value) ? text_or_nothing(binder, value) : NULL;
    u32 width = value->value->wide ? sizeof(i128) : sizeof(i64);
    Node *size = text ? text_size_node(graph, text) : node_literal(graph, width);
    Node *words =
        node_div(graph, node_add(graph, size, node_literal(graph, sizeof(ListElement) + sizeof(u64) - 1)),
                 node_literal(graph, sizeof(u64)));
    ListWriter writer =
        start_writing(neighbours, included->value, node_mul(graph, words, node_literal(graph, sizeof(u64))));
    pass_store(&writer.pass, writer.address, 0, sizeof(ListElement), element_header(graph, value, size));
    if (text)
        copy_text(&writer, node_literal(graph, sizeof(ListElement)), text);
    else
        pass_store(&writer.pass, writer.address, sizeof(ListElement), width, value->value);
    return finish_writing(binder, &writer, range);
}
