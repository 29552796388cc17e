/* The items of a message, with exceptions in place of a failed Writer or Reader. */
#ifndef STRATA_ARROW_IO_ITEMS_H
#define STRATA_ARROW_IO_ITEMS_H

#include <stdexcept>
#include <string>

#include "arrow_io/backend.h"

/* Thrown before a message outgrows what a row may take. */
struct MessageTooLong {
};

/* Room for the caller to fill. It moves when the next item is added. */
template <typename Item> Item *put_items(Writer &body, u64 count)
{
    if (count > EXCHANGE_MAX_ROW_BYTES || body.size + count * sizeof(Item) > EXCHANGE_MAX_ROW_BYTES)
        throw MessageTooLong{};
    void *room = writer_put_room(&body, count * sizeof(Item));
    if (body.failed)
        throw std::bad_alloc();
    return static_cast<Item *>(room);
}

template <typename Item> void put_item(Writer &body, const Item &item)
{
    *put_items<Item>(body, 1) = item;
}

inline void put_string(Writer &body, const std::string &text)
{
    put_item<u64>(body, text.size());
    text.copy(put_items<char>(body, text.size()), text.size());
}

template <typename Item> const Item *take_items(Reader &body, u64 count)
{
    const void *items = reader_take(&body, count, sizeof(Item));
    if (body.failed)
        throw std::logic_error("the backend's message ends too soon");
    return static_cast<const Item *>(items);
}

template <typename Item> Item take_item(Reader &body)
{
    return *take_items<Item>(body, 1);
}

inline std::string take_string(Reader &body)
{
    u64 size = take_item<u64>(body);
    return {take_items<char>(body, size), size};
}

#endif
