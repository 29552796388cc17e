#include "engine/schedule/buffers.h"

#include "engine/cache/strings.h"

void buffer_allocate(Query *query, Buffer *buffer, u64 size)
{
    assert(buffer->kind < BUFFER_BYTES && !buffer->address);
    buffer->size = size;
    buffer->address =
        (buffer->kind == BUFFER_WORKING    ? query_allocate
         : buffer->kind == BUFFER_STREAMED ? query_allocate_anywhere
                                           : query_allocate_outbound)(query, size, buffer->last_stage);
    buffer->on_host = query_is_on_host(query, buffer->address) ? buffer->address : NULL;
}

void buffer_shrink(Query *query, Buffer *buffer, u64 size)
{
    assert(size <= buffer->size);
    query_shrink(query, buffer->address, size);
    buffer->size = size;
}

void buffer_free(Query *query, Buffer *buffer)
{
    query_free(query, buffer->address);
    buffer->on_host = buffer->address = NULL;
}

static const void *place(Query *query, const Buffer *buffer)
{
    Device *device = query->device;
    if (buffer->kind == BUFFER_BYTES)
        return device->place_bytes(query, buffer->source, buffer->size);
    if (buffer->kind == BUFFER_STRINGS)
        return device->place_strings(query, buffer->source);
    CacheEntry *placed = device->place_entry(query, (CacheEntry *)buffer->source);
    query_own(query, cache_release, placed);
    return placed->block.address;
}

char *buffer_address(Query *query, Buffer *buffer)
{
    if (buffer->kind >= BUFFER_BYTES && buffer->device != query->device) {
        buffer->address = (char *)place(query, buffer);
        buffer->device = query->device;
    }
    assert(buffer->address);
    return buffer->address;
}

static i128 resolve(Graph *graph, Node *node)
{
    if (!node || node_is_constant(node) || node->visit == graph->visits)
        return node ? node->value : 0;
    node->visit = graph->visits;
    if (node->op == OP_ADDRESS)
        node->value = (i64)buffer_address(graph->query, node->buffer);
    else if (node->op == OP_LATE)
        node->value = *(const u64 *)node->subject;
    else
        node->value = op_apply(node->op, resolve(graph, node->args[0]), resolve(graph, node->args[1]),
                               resolve(graph, node->args[2]));
    return node->value;
}

void pass_resolve(const Pass *pass)
{
    pass->graph->visits++;
    for (u32 i = 0; i < pass->node_count; i++)
        if (pass->nodes[i]->uniform)
            resolve(pass->graph, pass->nodes[i]);
    for (u32 i = 0; i < pass->filter_count; i++)
        if (pass->filters[i].bitmap)
            buffer_address(pass->graph->query, pass->filters[i].bitmap);
}
