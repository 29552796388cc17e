/* Each batch becomes a row group of a segment's size, so that an import can spread them over its workers. */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pg/load/arrow/arrow_writer.h"
#include "pg/load/arrow/export_column.h"

#define BATCH_BYTES ((Size)64 << 20)

typedef struct ArrowWriter {
    DestReceiver base;
    MemoryContext memory;
    MemoryContext row_memory;
    FileFormat format;
    const char *draft;
    ArrowProcess *process;
    bool awaits_answer;

    int count;
    ExportColumn **columns;
    const ExportColumn *current; /* that a value is being added to, or NULL */
    uint64 rows;
    uint32 batch_rows;
    Size batch_bytes;
} ArrowWriter;

static void check_names(TupleDesc descriptor)
{
    if (descriptor->natts == 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("the query has no columns"));
    for (int i = 0; i < descriptor->natts; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (namestrcmp(&TupleDescAttr(descriptor, i)->attname,
                           NameStr(TupleDescAttr(descriptor, earlier)->attname)) == 0)
                ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                        errmsg("the query has column \"%s\" more than once",
                               NameStr(TupleDescAttr(descriptor, i)->attname)),
                        errhint("Give each a name of its own with AS."));
}

static void start_file(DestReceiver *receiver, int operation, TupleDesc descriptor)
{
    ArrowWriter *writer = (ArrowWriter *)receiver;
    Writer *body = &writer->process->outgoing;
    MemoryContext caller = MemoryContextSwitchTo(writer->memory);

    check_names(descriptor);
    writer->count = descriptor->natts;
    writer->columns = palloc(writer->count * sizeof(ExportColumn *));
    writer_put_u64(body, writer->format);
    arrow_put_string(body, writer->draft);
    writer_put_u64(body, writer->count);
    for (int i = 0; i < writer->count; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        writer->columns[i] = export_column_create(pstrdup(NameStr(attribute->attname)), attribute->atttypid,
                                                  attribute->atttypmod);
        export_column_describe(writer->columns[i], body);
    }
    arrow_send(writer->process, EXCHANGE_CREATE);
    MemoryContextSwitchTo(caller);
}

static void await_answer(ArrowWriter *writer)
{
    if (writer->awaits_answer)
        arrow_expect(writer->process, EXCHANGE_TAKEN);
    writer->awaits_answer = false;
}

static void send_batch(ArrowWriter *writer)
{
    writer_put_u64(&writer->process->outgoing, writer->batch_rows);
    for (int i = 0; i < writer->count; i++)
        export_column_put(writer->columns[i], &writer->process->outgoing);
    await_answer(writer);
    arrow_send(writer->process, EXCHANGE_BATCH);
    writer->awaits_answer = true;
    writer->batch_rows = 0;
    writer->batch_bytes = 0;
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, (int64)writer->rows);
}

static void name_value(void *argument)
{
    const ArrowWriter *writer = argument;
    errcontext("file \"%s\", row " UINT64_FORMAT ", column \"%s\"", writer->process->path, writer->rows + 1,
               writer->current->name);
}

static void add_values(ArrowWriter *writer, const TupleTableSlot *slot)
{
    ErrorContextCallback context = {.previous = error_context_stack, .callback = name_value, .arg = writer};
    MemoryContext caller = MemoryContextSwitchTo(writer->row_memory);

    error_context_stack = &context;
    for (int i = 0; i < writer->count; i++) {
        writer->current = writer->columns[i];
        writer->batch_bytes +=
            export_column_add(writer->columns[i], slot->tts_values[i], slot->tts_isnull[i]);
    }
    error_context_stack = context.previous;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(writer->row_memory);
}

static bool take_row(TupleTableSlot *slot, DestReceiver *receiver)
{
    ArrowWriter *writer = (ArrowWriter *)receiver;

    slot_getallattrs(slot);
    add_values(writer, slot);
    writer->rows++;
    if (++writer->batch_rows == EXCHANGE_MAX_BATCH_ROWS || writer->batch_bytes >= BATCH_BYTES)
        send_batch(writer);
    return true;
}

static void do_nothing(DestReceiver *receiver)
{
}

/* SPI takes DestNone to mean that no rows are wanted. */
DestReceiver *arrow_writer_create(FileFormat format, const char *path, const char *draft)
{
    ArrowWriter *writer = palloc(sizeof *writer);
    *writer = (ArrowWriter){.base = {.receiveSlot = take_row,
                                     .rStartup = start_file,
                                     .rShutdown = do_nothing,
                                     .rDestroy = do_nothing,
                                     .mydest = DestCopyOut},
                            .memory = CurrentMemoryContext,
                            .row_memory = AllocSetContextCreate(CurrentMemoryContext, "strata exported row",
                                                                ALLOCSET_DEFAULT_SIZES),
                            .format = format,
                            .draft = draft,
                            .process = arrow_process_start()};
    writer->process->path = path;
    writer->process->is_writing = true;
    return &writer->base;
}

uint64 arrow_writer_end(DestReceiver *receiver)
{
    ArrowWriter *writer = (ArrowWriter *)receiver;
    if (writer->batch_rows > 0)
        send_batch(writer);
    await_answer(writer);
    arrow_send(writer->process, EXCHANGE_END);
    arrow_expect(writer->process, EXCHANGE_END);
    arrow_process_stop(writer->process);
    return writer->rows;
}
