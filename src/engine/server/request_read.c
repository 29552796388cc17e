#include "engine/server/request_read.h"

#include <stdlib.h>

#include "common/plane/codes.h"

static void read_table(Reader *body, u64 width, TableRequest *table)
{
    table->part_count = reader_u64(body);
    table->versions = reader_take(body, table->part_count, sizeof(Id128));
    table->column_keys = reader_take(body, table->part_count, width * sizeof(u64));
    table->dictionary_keys = reader_take(body, width, sizeof(u64));
}

static bool read_store(Reader *body, const Program *program, StoreRequest *store)
{
    const Stage *last = &program->stages[program->stage_count - 1];
    u32 columns = stage_column_count(program, last);
    const StoreTarget *target = store->target = reader_take(body, 1, sizeof *target);
    if (!target || last->limit != NONE || target->width <= 0 || !target->min_rows ||
        !target->value_overhead || !target->max_segment_bytes || target->max_segment_bytes > 1 << 30 ||
        target->value_overhead > 0xff ||
        (target->condition != NONE && ((u32)target->condition >= columns ||
                                       stage_column_type(program, last, target->condition) != TYPE_BOOL)))
        return false;
    store->columns = reader_take(body, target->width, sizeof(StoreColumn));
    for (i32 i = 0; store->columns && i < target->width; i++)
        if ((u32)store->columns[i].column >= columns || store->columns[i].encoding < NONE ||
            store->columns[i].encoding >= ENCODING_COUNT)
            return false;
    return store->columns;
}

const char *request_read(Request *request, Reader body)
{
    const Program *program = &request->program;
    const QueryHeader *header = reader_take(&body, 1, sizeof *header);
    if (!header || header->version != PROTOCOL_VERSION)
        return "the library and the engine are of different versions";
    if (header->processor > PROCESSOR_GPU || !program_read(&body, &request->program))
        return "the query's message is invalid";
    request->header = *header;
    request->header.temp_directory[sizeof header->temp_directory - 1] = 0;
    const char *problem = program_check(program);
    if (problem)
        return problem;

    request->params = calloc(program->param_count + 1, sizeof(Rows));
    request->param_replies = calloc(program->param_count + 1, sizeof(Message));
    request->tables = calloc(program->source_count + 1, sizeof(TableRequest));
    request->feeds = calloc(program->source_count + 1, sizeof(Message));
    if (!request->params || !request->param_replies || !request->tables || !request->feeds)
        return "the query's message does not fit in memory";
    for (i32 i = 0; i < program->param_count && !body.failed; i++)
        rows_read(&body, &request->params[i]);
    request->functions = reader_take(&body, program->function_count, sizeof(FunctionHeader));
    for (i32 i = 0; i < program->source_count; i++)
        if (program->sources[i].kind == SOURCE_TABLE)
            read_table(&body, program->sources[i].types.count, &request->tables[i]);
    if (!body.failed && body.size && !read_store(&body, program, &request->store))
        return "the query's target table is invalid";
    return body.failed ? "the query's message is short" : NULL;
}

void request_free(Request *request)
{
    for (i32 i = 0; request->feeds && i < request->program.source_count; i++)
        message_release(&request->feeds[i]);
    for (i32 i = 0; request->param_replies && i < request->program.param_count; i++)
        message_release(&request->param_replies[i]);
    message_release(&request->reply);
    writer_free(&request->outgoing);
    free(request->params);
    free(request->param_replies);
    free(request->tables);
    free(request->feeds);
}
