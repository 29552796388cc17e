#include "engine/runtime/ask.h"

#include <poll.h>
#include <sched.h>

#include "engine/runtime/clock.h"

#define SPIN_MS 2
#define MIN_THREADS_TO_SPIN 4

void query_malformed(Query *query, const char *what)
{
    query_decline(query, DECLINE_MALFORMED, "the backend sent %s", what);
}

static void send_outgoing(Query *query, MessageKind question)
{
    if (query->request->outgoing.failed)
        query_out_of_memory(query, &host_pool);
    if (!message_send(query->request->channel, question, &query->request->outgoing))
        query_end(query, ENDED_DISCONNECTED);
    if (query->request->outgoing.borrowed)
        writer_free(&query->request->outgoing);
    query->request->outgoing.size = 0;
}

static Reader await_reply(Query *query, MessageKind answer, Message *reply)
{
    query->request->asked_at = clock_ms();
    bool received = message_receive(query->request->channel, reply);
    query->request->asked_at = 0;
    if (!received)
        query_end(query, ENDED_DISCONNECTED);
    if (reply->kind != answer)
        query_malformed(query, "an unexpected message");
    return reply->body;
}

static Reader ask(Query *query, MessageKind question, MessageKind answer, Message *reply)
{
    send_outgoing(query, question);
    return await_reply(query, answer, reply);
}

const SegmentListing *ask_segments(Query *query, i32 source, u64 part, u64 *count)
{
    writer_put_u64(&query->request->outgoing, source);
    writer_put_u64(&query->request->outgoing, part);
    Reader body = ask(query, MESSAGE_NEED_SEGMENTS, MESSAGE_SEGMENTS, &query->request->reply);
    *count = reader_u64(&body);
    const SegmentListing *segments = reader_take(&body, *count, sizeof *segments);
    if (body.failed)
        query_malformed(query, "a short segment list");
    return segments;
}

void ask_for_chunks(Query *query, i32 source, const ChunkRequest *requests, u64 count)
{
    writer_put_u64(&query->request->outgoing, source);
    writer_put_u64(&query->request->outgoing, count);
    writer_put(&query->request->outgoing, requests, count * sizeof *requests);
    send_outgoing(query, MESSAGE_NEED_CHUNKS);
}

/* The backend has nothing to do until it is asked again, so no time is lost to waking this thread. */
Reader await_chunks(Query *query)
{
    struct pollfd socket = {.fd = query->request->channel->socket, .events = POLLIN};
    double until = query->budget.threads >= MIN_THREADS_TO_SPIN ? clock_ms() + SPIN_MS : 0;
    while (clock_ms() < until && poll(&socket, 1, 0) == 0)
        sched_yield();
    return await_reply(query, MESSAGE_CHUNKS, &query->request->reply);
}

Rows ask_feed(Query *query, i32 source)
{
    Message *feed = &query->request->feeds[source];
    if (!feed->body.data) {
        writer_put_u64(&query->request->outgoing, source);
        ask(query, MESSAGE_NEED_FEED, MESSAGE_ROWS, feed);
    }
    Span types = query->program->sources[source].types;
    Reader body = feed->body;
    Rows rows;
    bool valid = rows_read(&body, &rows);
    for (i32 i = 0; valid && rows.count && i < types.count; i++)
        valid = rows_column_valid(&rows, i, query->program->lists[types.first + i]);
    if (!valid)
        query_malformed(query, "invalid rows");
    return rows;
}

const Rows *ask_param(Query *query, i64 param)
{
    Rows *rows = &query->request->params[param];
    if (!param_is_deferred(query, param))
        return rows;
    writer_put_u64(&query->request->outgoing, param);
    Reader body = ask(query, MESSAGE_NEED_PARAM, MESSAGE_ROWS, &query->request->param_replies[param]);
    if (!rows_read(&body, rows) || rows->width == 0)
        query_malformed(query, "an invalid parameter");
    return rows;
}

Rows ask_answers(Query *query, i64 function, EvaluationKind evaluation, const Rows *arguments,
                 ValueType result)
{
    writer_put_u64(&query->request->outgoing, function);
    writer_put_u64(&query->request->outgoing, evaluation);
    rows_write(&query->request->outgoing, arguments);
    Reader body = ask(query, MESSAGE_EVALUATE, MESSAGE_ROWS, &query->request->reply);
    Rows rows;
    if (!rows_read(&body, &rows) || rows.count > arguments->count || rows.count == 0 || rows.width != 1 ||
        !rows_column_valid(&rows, 0, result))
        query_malformed(query, "invalid function results");
    return rows;
}

void ask_to_store(Query *query)
{
    query->request->has_answered = true;
    ask(query, MESSAGE_STORE, MESSAGE_STORED, &query->request->reply);
}

void ask_to_take(Query *query, MessageKind result_or_batch)
{
    query->request->has_answered = true;
    ask(query, result_or_batch, MESSAGE_NEED_BATCH, &query->request->reply);
}
