#include "postgres.h"

#include "pg/executor/client/result_stream.h"

#include "commands/tablespace.h"
#include "executor/executor.h"
#include "utils/memutils.h"

typedef struct SpooledBatch {
    u64 first;
    u64 size;
    int file;
    off_t offset;
} SpooledBatch;

static dlist_head open_streams = DLIST_STATIC_INIT(open_streams);

static void release_channel(ResultStream *stream)
{
    if (!stream->is_open)
        return;
    dlist_delete(&stream->link);
    stream->is_open = false;
    client_release(&stream->channel, stream->received == stream->count);
}

/* The resource owner sees to the file. */
static void release_on_reset(void *stream)
{
    release_channel(stream);
    message_release(&((ResultStream *)stream)->message);
}

void result_stream_init(ResultStream *stream, EState *estate, bool keeps_all)
{
    *stream = (ResultStream){.estate = estate,
                             .owner = CurrentResourceOwner,
                             .keeps_all = keeps_all,
                             .on_reset = {.func = release_on_reset, .arg = stream}};
    MemoryContextRegisterResetCallback(estate->es_query_cxt, &stream->on_reset);
}

static void report_failure(const char *cause)
{
    ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
            errmsg("the strata engine failed while sending rows: %s", cause),
            errhint("Run the statement again, or set strata.engine to \"off\"."));
}

/* Makes `message` the batch at hand. All batches have the same columns. */
static bool open_batch(ResultStream *stream, u64 first)
{
    Reader body = stream->message.body;
    u64 rows = reader_u64(&body), width = reader_u64(&body);
    if (body.failed || width > body.size || rows > stream->count - first ||
        (rows == 0 && stream->count > 0) || (first > 0 && width != stream->width))
        return false;
    if (!stream->columns)
        stream->columns = MemoryContextAlloc(stream->estate->es_query_cxt, width * sizeof(BatchColumn));
    stream->first = stream->end = first;
    stream->width = width;
    for (u64 i = 0; i < width; i++) {
        BatchColumn column;
        if (!batch_column_read(&body, rows, &column) ||
            (first > 0 && column.header.type != stream->columns[i].header.type))
            return false;
        stream->columns[i] = column;
    }
    stream->end = first + rows;
    return true;
}

static void spool_batch(ResultStream *stream)
{
    MemoryContext caller = MemoryContextSwitchTo(stream->estate->es_query_cxt);
    if (!stream->spool) {
        ResourceOwner current = CurrentResourceOwner;
        PrepareTempTablespaces();
        CurrentResourceOwner = stream->owner;
        stream->spool = BufFileCreateTemp(false);
        CurrentResourceOwner = current;
    }
    SpooledBatch *batch = palloc(sizeof *batch);
    const SpooledBatch *last = stream->spooled ? llast(stream->spooled) : NULL;
    if (last && BufFileSeek(stream->spool, last->file, last->offset + (off_t)last->size, SEEK_SET) != 0)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not seek in a strata result's temporary file"));
    *batch = (SpooledBatch){stream->first, stream->message.body.size};
    BufFileTell(stream->spool, &batch->file, &batch->offset);
    BufFileWrite(stream->spool, (void *)stream->message.body.data, batch->size);
    stream->spooled = lappend(stream->spooled, batch);
    MemoryContextSwitchTo(caller);
}

/* The engine writes the next batch while this one is read. */
static void take_batch(ResultStream *stream, bool spools)
{
    stream->received = stream->end;
    if (stream->received < stream->count && !message_send(&stream->channel, MESSAGE_NEED_BATCH, &(Writer){0}))
        report_failure(psprintf("%m"));
    if (spools && stream->end - stream->first < stream->count)
        spool_batch(stream);
}

bool result_stream_start(ResultStream *stream, Conversation *conversation)
{
    Assert(!stream->is_started && !stream->is_open);
    stream->count = reader_u64(&conversation->incoming.body);
    stream->message = conversation->incoming;
    conversation->incoming = (Message){0};
    if (!open_batch(stream, 0))
        return false;
    stream->channel = client_take_channel(conversation);
    stream->is_started = stream->is_open = true;
    dlist_push_tail(&open_streams, &stream->link);
    take_batch(stream, stream->keeps_all);
    return true;
}

static void receive_batch(ResultStream *stream, bool spools)
{
    Assert(stream->is_open && stream->received < stream->count);
    Message *message = &stream->message;
    stream->end = stream->first;
    if (!message_receive(&stream->channel, message))
        report_failure(psprintf("%m"));
    const Declined *declined =
        message->kind == MESSAGE_DECLINED ? reader_take(&message->body, 1, sizeof *declined) : NULL;
    if (declined)
        report_failure(pnstrdup(declined->detail, sizeof declined->detail));
    if (message->kind != MESSAGE_BATCH || !open_batch(stream, stream->received))
        report_failure("it sent an invalid batch");
    take_batch(stream, spools);
}

static void read_spooled(ResultStream *stream, u64 row)
{
    Assert(stream->spooled && ((SpooledBatch *)linitial(stream->spooled))->first <= row);
    int position = 0;
    for (int count = list_length(stream->spooled); count > 1; count -= count / 2)
        if (((SpooledBatch *)list_nth(stream->spooled, position + count / 2))->first <= row)
            position += count / 2;
    const SpooledBatch *batch = list_nth(stream->spooled, position);
    Message *message = &stream->message;
    stream->end = stream->first;
    message_release(message);
    message->memory = malloc(batch->size);
    if (!message->memory)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    message->body = (Reader){message->memory, batch->size};
    if (BufFileSeek(stream->spool, batch->file, batch->offset, SEEK_SET) != 0 ||
        BufFileRead(stream->spool, message->memory, batch->size) != batch->size ||
        !open_batch(stream, batch->first))
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read a strata result's temporary file"));
}

void result_stream_seek(ResultStream *stream, u64 row)
{
    Assert(stream->is_started && row < stream->count && row <= stream->received);
    if (row == stream->received)
        receive_batch(stream, stream->keeps_all);
    else if (row < stream->first || row >= stream->end)
        read_spooled(stream, row);
    Assert(stream->first <= row && row < stream->end);
}

bool result_stream_can_rewind(const ResultStream *stream)
{
    return stream->is_started && (stream->keeps_all || stream->first == 0);
}

/* Another query may use the channel's window, so the batch at hand must leave it. */
void result_stream_detach(ResultStream *stream)
{
    if (!stream->is_open)
        return;
    u64 first = stream->first;
    if (stream->received < stream->count && !stream->keeps_all)
        spool_batch(stream);
    while (stream->received < stream->count)
        receive_batch(stream, true);
    if (stream->first != first)
        read_spooled(stream, first);
    else if (!message_keep(&stream->message) || !open_batch(stream, first))
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    release_channel(stream);
}

void result_stream_close(ResultStream *stream)
{
    release_on_reset(stream);
    if (stream->spool)
        BufFileClose(stream->spool);
    if (stream->columns)
        pfree(stream->columns);
    list_free_deep(stream->spooled);
    *stream = (ResultStream){.estate = stream->estate,
                             .owner = stream->owner,
                             .keeps_all = stream->keeps_all,
                             .on_reset = stream->on_reset};
}

/* EvalPlanQual runs its copy of the plan under an EState of its own. */
static bool belongs_to(const ResultStream *stream, const EState *statement)
{
    const EState *estate = stream->estate;
    while (estate != statement && estate->es_epq_active)
        estate = estate->es_epq_active->parentestate;
    return estate == statement;
}

static void for_open_streams(const EState *statement, void (*action)(ResultStream *stream))
{
    dlist_mutable_iter each;
    dlist_foreach_modify (each, &open_streams) {
        ResultStream *stream = dlist_container(ResultStream, link, each.cur);
        if (belongs_to(stream, statement))
            action(stream);
    }
}

void result_streams_pause(const EState *estate, bool reached_end)
{
    /* ExecutorFinish runs data-modifying WITH queries to their end, and ExecutorEnd follows at once. */
    if (estate->es_auxmodifytables)
        return;
    /* A CTE outlasts a rewind, and may then be read further than before. */
    bool may_rewind = estate->es_top_eflags & (EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD);
    for_open_streams(estate, reached_end && !may_rewind ? result_stream_close : result_stream_detach);
}

void result_streams_abandon(const EState *estate)
{
    for_open_streams(estate, release_channel);
}
