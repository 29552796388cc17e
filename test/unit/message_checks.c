/* Trusts what the decoders accept, as the engine does, so that a sanitizer sees what they missed. */
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/server/request_read.h"
#include "test/unit/check.h"
#include "test/unit/messages.h"

#define MOST_SOCKET_BYTES (64 << 10) /* what a socket holds with nobody reading */

static void read_all(const void *bytes, u64 size)
{
    volatile u64 hash = XXH3_64bits(bytes, size);
    (void)hash;
}

static void follow_exprs(const Program *program, Span list)
{
    for (i32 i = 0; i < list.count; i++) {
        const ProgramExpr *expr = list_expr(program, list, i);
        CHECK(expr >= program->exprs && expr < program->exprs + program->expr_count);
        CHECK((u32)expr->kind < EXPR_KIND_COUNT && (u32)expr->type < TYPE_COUNT);
    }
}

static void follow_step(const Program *program, const Step *step, i32 stage)
{
    if (step->kind == STEP_FILTER || step->condition != NONE)
        CHECK(program->exprs[step->condition].type == TYPE_BOOL);
    if (step->kind == STEP_FILTER)
        return;
    follow_exprs(program, step->keys);
    if (step->kind == STEP_REPEAT)
        return;
    CHECK(step->stage >= 0 && step->stage < stage);
    for (i32 key = 0; key < step->keys.count; key++)
        CHECK(stage_column_type(program, &program->stages[step->stage],
                                program->lists[step->stage_keys.first + key]) < TYPE_COUNT);
}

static void follow_stage(const Program *program, i32 index)
{
    const Stage *stage = &program->stages[index];
    for (i32 i = 0; i < stage->pipelines.count; i++) {
        const Pipeline *pipeline = &program->pipelines[stage->pipelines.first + i];
        CHECK(pipeline->source == NONE ? pipeline->stage >= NONE && pipeline->stage < index
                                       : (u32)pipeline->source < (u32)program->source_count);
        follow_exprs(program, pipeline->outputs);
        for (i32 step = 0; step < pipeline->steps.count; step++)
            follow_step(program, &program->steps[pipeline->steps.first + step], index);
    }
    for (i32 column = 0; column < stage_column_count(program, stage); column++)
        CHECK(stage_column_type(program, stage, column) < TYPE_COUNT);
    for (i32 key = 0; key < stage_sort_key_count(stage); key++)
        CHECK(stage_column_type(program, stage, stage_sort_keys(program, stage)[key].column) < TYPE_COUNT);
}

static bool has_possible_scale(const Value *value)
{
    if (value->is_long)
        return value->scale + value->hidden <= MAX_LONG_DIGITS;
    return value->scale <= MAX_SCALE || value->scale == SCALE_BELOW_ALL || value->scale == SCALE_ABOVE_ALL ||
           value->scale == SCALE_NAN;
}

static void follow_rows(const Rows *rows)
{
    for (u64 column = 0; column < rows->width; column++)
        for (ValueType type = 0; type < TYPE_COUNT; type++) {
            if (!rows_column_valid(rows, column, type))
                continue;
            for (u64 row = 0; row < rows->count; row++) {
                const Value *value = rows_value(rows, row, column);
                if (value->state == VALUE_PRESENT && (type == TYPE_BYTES || value->is_long))
                    read_all(rows->bytes + value->offset, value->length);
                CHECK(value->state != VALUE_PRESENT || type != TYPE_EXACT || has_possible_scale(value));
            }
        }
}

static void follow_request(const Request *request)
{
    const Program *program = &request->program;
    for (i32 i = 0; i < program->expr_count; i++)
        follow_exprs(program, program->exprs[i].args);
    for (i32 i = 0; i < program->stage_count; i++)
        follow_stage(program, i);
    for (i32 i = 0; i < program->param_count; i++)
        follow_rows(&request->params[i]);
    read_all(request->functions, program->function_count * sizeof(FunctionHeader));
    for (i32 i = 0; i < program->source_count; i++) {
        const TableRequest *table = &request->tables[i];
        read_all(table->versions, table->part_count * sizeof(Id128));
        read_all(table->column_keys, table->part_count * program->sources[i].types.count * sizeof(u64));
    }
}

bool check_safe_to_run(const void *bytes, u64 size)
{
    Request request = {0};
    bool passed = !request_read(&request, (Reader){.data = bytes, .size = size});
    if (passed)
        follow_request(&request);
    request_free(&request);
    return passed;
}

u32 check_safe_to_receive(const void *bytes, u64 size)
{
    int ends[2];
    size = size < MOST_SOCKET_BYTES ? size : MOST_SOCKET_BYTES;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(write(ends[1], bytes, size) == (ssize_t)size && close(ends[1]) == 0);

    Channel channel = {.socket = ends[0], .descriptor = -1};
    Message message = {0};
    u32 count = 0;
    for (; message_receive(&channel, &message); count++)
        read_all(message.body.data, message.body.size);
    message_release(&message);
    close(ends[0]);
    return count;
}
