#include "engine/ir/job.h"

Task *job_add(Job *job, Task task)
{
    Task *kept = NEW(job->query, Task, 1);
    *kept = task;
    PUSH(job->query, job->tasks, job->task_count, kept);
    return kept;
}

Task *job_add_pass(Job *job, Pass pass)
{
    Pass *kept = NEW(job->query, Pass, 1);
    *kept = pass;
    return job_add(job, (Task){TASK_PASS, kept, 1});
}

Task *job_add_any_row(Job *job, Pass pass)
{
    pass_append(&pass, node_parameter(pass.graph, 0, ++pass.graph->origins), NULL);
    Task *task = job_add_pass(job, pass);
    task->kind = TASK_ANY_ROW;
    return task;
}

Buffer *job_sink_buffer(Job *job, BufferKind kind, i32 last_stage)
{
    assert(kind < BUFFER_BYTES && last_stage >= job->stage);
    Buffer *buffer = NEW(job->query, Buffer, 1);
    *buffer = (Buffer){kind, .last_stage = last_stage};
    return buffer;
}

Buffer *job_buffer(Job *job, BufferKind kind, u64 size, i32 last_stage)
{
    Buffer *buffer = job_sink_buffer(job, kind, last_stage);
    buffer->size = size;
    job->bytes += block_size_for(size);
    job_add(job, (Task){TASK_ALLOCATE, .buffer = buffer});
    return buffer;
}

Buffer *job_zeros(Job *job, u64 size, i32 last_stage)
{
    Buffer *buffer = job_buffer(job, BUFFER_WORKING, size, last_stage);
    job_add(job, (Task){TASK_CLEAR, .buffer = buffer});
    return buffer;
}

void job_free(Job *job, Buffer *buffer)
{
    if (buffer->kind < BUFFER_BYTES)
        job_add(job, (Task){TASK_FREE, .buffer = buffer});
}

u64 job_room(const Job *job)
{
    u64 room = query_room(job->query);
    return MAX(room, job->bytes + room / 8) - job->bytes;
}

#define GUESSED_TEXT_WORDS 4

KeptTexts *kept_texts_describe(Graph *graph, double expected_texts)
{
    KeptTexts *kept = NEW(graph->query, KeptTexts, 1);
    kept->buffer = (Buffer){BUFFER_STREAMED, .last_stage = WHOLE_QUERY};
    kept->capacity = (u64)MIN(expected_texts, MAX_ROWS) * GUESSED_TEXT_WORDS;
    kept->store = node_op(graph, OP_JOIN_HALVES, node_address(graph, &kept->buffer),
                          node_late(graph, &kept->capacity, I64_MAX), NULL);
    return kept;
}
