#include "common/program/wire.h"

#include <stdlib.h>
#include <string.h>

#define ITEM_ALIGNMENT 8

static bool writer_reserve(Writer *writer, u64 size)
{
    if (writer->failed || writer->size + size <= writer->capacity)
        return !writer->failed;
    u64 capacity = writer->size + size + writer->capacity + 256;
    char *data = realloc(writer->borrowed ? NULL : writer->data, capacity);
    if (!data) {
        writer->failed = true;
        return false;
    }
    if (writer->borrowed)
        memcpy(data, writer->data, writer->size);
    *writer = (Writer){data, writer->size, capacity};
    return true;
}

void writer_append(Writer *writer, const void *bytes, u64 size)
{
    if (size == 0 || !writer_reserve(writer, size))
        return;
    memcpy(writer->data + writer->size, bytes, size);
    writer->size += size;
}

void writer_put(Writer *writer, const void *bytes, u64 size)
{
    static const char padding[ITEM_ALIGNMENT];
    writer_append(writer, bytes, size);
    writer_append(writer, padding, -writer->size % ITEM_ALIGNMENT);
}

void *writer_put_room(Writer *writer, u64 size)
{
    u64 padding = -size % ITEM_ALIGNMENT;
    if (!writer_reserve(writer, size + padding))
        return NULL;
    char *room = writer->data + writer->size;
    memset(room + size, 0, padding);
    writer->size += size + padding;
    return room;
}

void writer_put_u64(Writer *writer, u64 value)
{
    writer_put(writer, &value, sizeof value);
}

void writer_free(Writer *writer)
{
    if (!writer->borrowed)
        free(writer->data);
    *writer = (Writer){0};
}

const void *reader_take(Reader *reader, u64 count, u64 item_size)
{
    u128 size = (u128)count * item_size;
    size += -size % ITEM_ALIGNMENT;
    if (reader->failed || size > reader->size) {
        reader->failed = true;
        return NULL;
    }
    const char *items = reader->data;
    reader->data += size;
    reader->size -= (u64)size;
    return items;
}

u64 reader_u64(Reader *reader)
{
    const u64 *value = reader_take(reader, 1, sizeof *value);
    return value ? *value : 0;
}
