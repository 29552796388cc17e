#include "engine/output/result.h"

#include "common/protocol/batch.h"
#include "engine/bind/host_rows.h"
#include "engine/runtime/ask.h"
#include "engine/runtime/clock.h"
#include "engine/schedule/schedule.h"

#define BYTES_PER_VALUE 10 /* a word, a NULL flag and a scale */
#define PANE_BYTES (BATCH_BYTES + BATCH_BYTES / 4)

static bool is_wide(const StoredColumn *column)
{
    const Field *value = &column->fields[FIELD_VALUE];
    return column->form.type == TYPE_EXACT && !column->form.long_digits && !fits_64(value->min, value->max);
}

static u64 bytes_without_texts(const StoredRows *stored, u32 width)
{
    u64 bytes = 1;
    for (u32 i = 0; i < width; i++)
        bytes += BYTES_PER_VALUE + is_wide(&stored->columns[i]) * sizeof(u64);
    return bytes;
}

/* Keeps the rows of one batch, and returns a bound on their size. */
static u64 cut_batch(HostRows *rows, u32 width)
{
    u64 fixed = bytes_without_texts(rows->stored, width), size = 0, count = 0;
    u32 *texts = NEW(rows->query, u32, width), text_count = 0;
    for (u32 i = 0; i < width; i++)
        if (sql_lies_as_bytes(&rows->stored->columns[i].form))
            texts[text_count++] = i;
    for (; count < rows->count && size < BATCH_BYTES; count++) {
        size += fixed;
        for (u32 i = 0; i < text_count; i++)
            size += host_rows_text_bound(rows, count, texts[i]);
    }
    rows->count = count;
    return size + width * (sizeof(ColumnHeader) + 4 * sizeof(u64));
}

static void *room_for(Query *query, u64 count, u64 item_size)
{
    void *room = writer_put_room(&query->request->outgoing, count * item_size);
    if (!room)
        query_out_of_memory(query, &host_pool);
    return room;
}

static void write_flags(const HostRows *rows, u32 column, int field)
{
    u8 *flags = room_for(rows->query, rows->count, sizeof *flags);
    for (u64 row = 0; row < rows->count; row++)
        flags[row] = (u8)host_rows_read(rows, row, column, field);
}

static void write_texts(const HostRows *rows, u32 column)
{
    const Text *texts = host_rows_fetch_texts(rows, column);
    u64 *starts = room_for(rows->query, rows->count + 1, sizeof *starts), size = 0;
    for (u64 row = 0; row < rows->count; size += text_size(texts[row++]))
        starts[row] = size;
    starts[rows->count] = size;
    char *bytes = room_for(rows->query, size, 1);
    for (u64 row = 0; row < rows->count; bytes += text_size(texts[row++]))
        if (text_size(texts[row]))
            memcpy(bytes, text_bytes(texts[row]), text_size(texts[row]));
}

/* A value goes with just the digits that it shows. */
static void write_numbers(const HostRows *rows, u32 column)
{
    const StoredColumn *stored = &rows->stored->columns[column];
    u32 words = 1 + is_wide(stored);
    i64 *out = room_for(rows->query, rows->count, words * sizeof *out);
    if (words == 1 && stored->fields[FIELD_DISPLAY].min >= stored->form.scale) {
        field_read_many(&stored->fields[FIELD_VALUE], rows->memory, rows->stored->stride, rows->count, out);
        return;
    }
    for (u64 row = 0; row < rows->count; row++) {
        i128 value = host_rows_read(rows, row, column, FIELD_VALUE);
        i64 hidden = MAX(stored->form.scale - (i64)host_rows_read(rows, row, column, FIELD_DISPLAY), 0);
        if (hidden > 0)
            value /= power_of_ten(hidden);
        memcpy(out + row * words, &value, words * sizeof *out);
    }
}

static void write_column(const HostRows *rows, u32 column)
{
    const StoredColumn *stored = &rows->stored->columns[column];
    const Field *display = &stored->fields[FIELD_DISPLAY];
    ColumnHeader header = {stored->form.type, is_wide(stored), stored->fields[FIELD_NULL].max > 0,
                           display->min<display->max, (u8)display->min, stored->form.long_digits> 0,
                           stored->form.scale};
    writer_put(&rows->query->request->outgoing, &header, sizeof header);
    if (header.has_nulls)
        write_flags(rows, column, FIELD_NULL);
    if (header.has_scales)
        write_flags(rows, column, FIELD_DISPLAY);
    (sql_lies_as_bytes(&stored->form) ? write_texts : write_numbers)(rows, column);
}

/* The time is filled in once the first batch has been written. */
static void write_heading(Query *query, u64 rows)
{
    query->statistics.processor = query->device->processor;
    query->statistics.threads = query->budget.threads;
    room_for(query, 1, sizeof query->statistics);
    writer_put_u64(&query->request->outgoing, rows);
}

static void complete_heading(Query *query)
{
    QueryReport *report = &query->statistics;
    report->run_ms = MAX(clock_ms() - query->request->start - report->load_ms - report->compile_ms -
                             report->copy_ms - report->queued_ms,
                         0);
    memcpy(query->request->outgoing.data, report, sizeof *report);
}

/* Returns how many rows it took, of at most `most`. */
static u64 write_batch(Query *query, const StoredRows *stored, u32 width, u64 first, u64 most)
{
    Request *request = query->request;
    QueryMark mark = query_mark(query);
    HostRows rows = {query, stored};
    if (most)
        rows = host_rows_view(query, stored, first, most);
    u64 size = cut_batch(&rows, width) + sizeof(QueryReport) + 3 * sizeof(u64);
    if (rows.count < stored->count)
        message_write_in_window(request->channel, &request->outgoing, PANE_BYTES, 2);
    else if (size > MAX_INLINE_BYTES && size <= PANE_BYTES)
        message_write_in_window(request->channel, &request->outgoing, roundup(size, MAX_INLINE_BYTES), 1);
    if (first == 0)
        write_heading(query, stored->count);
    writer_put_u64(&request->outgoing, rows.count);
    writer_put_u64(&request->outgoing, rows.count ? width : 0);
    for (u32 i = 0; i < width && rows.count; i++)
        write_column(&rows, i);
    if (request->outgoing.failed)
        query_out_of_memory(query, &host_pool);
    if (first == 0)
        complete_heading(query);
    query_rewind(query, mark);
    return rows.count;
}

MessageKind result_send(Query *query, const StoredRows *rows, u32 width)
{
    u64 full = BATCH_BYTES / bytes_without_texts(rows, width) + 1, most = full;
    for (u64 first = 0;;) {
        MessageKind kind = first ? MESSAGE_BATCH : MESSAGE_RESULT;
        u64 count = write_batch(query, rows, width, first, MIN(most, rows->count - first));
        first += count;
        if (first == rows->count)
            return kind;
        ask_to_take(query, kind);
        query->budget.may_wait_for_compiler = true; /* no other device can take over from here */
        most = MIN(2 * count, full);
    }
}
