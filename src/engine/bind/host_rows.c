#include "engine/bind/host_rows.h"

#include "engine/runtime/workers.h"

#define SLICE_ROWS 32768

typedef struct TextReading {
    const HostRows *rows;
    u32 column;
    Text *texts;
} TextReading;

static Text stored_text(const HostRows *rows, u64 row, u32 column)
{
    if (host_rows_read(rows, row, column, FIELD_NULL))
        return 0;
    const Strings *strings = rows->stored->columns[column].form.strings;
    i128 value = host_rows_read(rows, row, column, FIELD_VALUE);
    return strings ? strings->texts[value] : value;
}

u64 host_rows_text_bound(const HostRows *rows, u64 row, u32 column)
{
    const Symbols *symbols = rows->stored->columns[column].form.symbols;
    Text text = stored_text(rows, row, column);
    return symbols ? decoded_bound(text, symbols->longest) : text_size(text);
}

static void read_texts(void *context, u64 first, u64 end)
{
    const TextReading reading = *(TextReading *)context;
    for (u64 row = first; row < end; row++)
        reading.texts[row] = stored_text(reading.rows, row, reading.column);
}

Text *host_rows_fetch_texts(const HostRows *rows, u32 column)
{
    Query *query = rows->query;
    TextReading reading = {rows, column, NEW(query, Text, rows->count)};
    workers_run_slices(query->budget.threads, rows->count, SLICE_ROWS, read_texts, &reading);
    const SqlValue *form = &rows->stored->columns[column].form;
    if (!form->strings)
        query->device->fetch_texts(query, reading.texts, rows->count);
    if (form->symbols)
        symbols_decode(query, form->symbols, reading.texts, rows->count);
    return reading.texts;
}
