/* A program's wire form, and the shape of its stages. */
#include "common/program/program.h"

void program_write(Writer *writer, const Program *program)
{
    writer_put_u64(writer, program->param_count);
    writer_put_u64(writer, program->function_count);
    writer_put_u64(writer, program->mark_count);
#define WRITE_ARRAY(Type, name, count)                                                                       \
    writer_put_u64(writer, program->count);                                                                  \
    writer_put(writer, program->name, program->count * sizeof(Type));
    PROGRAM_ARRAYS(WRITE_ARRAY)
}

static i32 read_count(Reader *reader)
{
    u64 count = reader_u64(reader);
    if (count > 1 << 20)
        reader->failed = true;
    return reader->failed ? 0 : (i32)count;
}

bool program_read(Reader *reader, Program *program)
{
    program->param_count = read_count(reader);
    program->function_count = read_count(reader);
    program->mark_count = read_count(reader);
#define READ_ARRAY(Type, name, count)                                                                        \
    program->count = read_count(reader);                                                                     \
    program->name = (Type *)reader_take(reader, program->count, sizeof(Type));
    PROGRAM_ARRAYS(READ_ARRAY)
    return !reader->failed;
}

/* The inputs of a stage's sink, as its first feeding pipeline gives them. */
static Span stage_inputs(const Program *program, const Stage *stage)
{
    for (i32 i = 0; i < stage->pipelines.count; i++) {
        const Pipeline *pipeline = &program->pipelines[stage->pipelines.first + i];
        if (!pipeline->marks_only)
            return pipeline->outputs;
    }
    return (Span){0};
}

i32 stage_column_count(const Program *program, const Stage *stage)
{
    return stage_inputs(program, stage).count;
}

ValueType stage_column_type(const Program *program, const Stage *stage, i32 column)
{
    if (stage->kind == STAGE_GROUPS && column >= stage->key_count &&
        program->lists[stage->aggregates.first + column - stage->key_count] == AGGREGATE_COUNT)
        return TYPE_EXACT;
    return list_expr(program, stage_inputs(program, stage), column)->type;
}
