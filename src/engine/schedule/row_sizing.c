#include "engine/schedule/row_sizing.h"

#include "engine/schedule/buffers.h"
#include "engine/schedule/kept_texts.h"
#include "engine/schedule/passes.h"

#define GROWTH 8
#define MOST_ROOMS_AT_FIRST 4
#define FREE_BYTES (32 << 20)

/* When a sink of this capacity is full, all but its last claim have been written, and those are enough. */
static u64 enough_capacity(const RowsSink *sink)
{
    return sink->enough_rows ? sink->enough_rows + TILE_ROWS : MAX_ROWS;
}

static u64 largest_capacity(const Query *query, const RowsSink *sink, u64 room)
{
    u64 most = MIN(sink->most_rows, enough_capacity(sink));
    return sink->stride ? MIN(most, MAX(room, query_overflow_room(query)) / sink->stride) : most;
}

/* What is spilled is dear, so it grows more slowly. */
static u64 next_capacity(const RowsSink *sink, u64 room)
{
    u64 fitting = room / MAX(sink->stride, 1);
    return sink->capacity < fitting ? MIN(sink->capacity * GROWTH + 1, fitting) : sink->capacity * 2 + 1;
}

static bool has_enough(Task *task)
{
    const RowsSink *sink = task->rows;
    if (sink->capacity < enough_capacity(sink) || (task->kept && task->outcome.kept > task->kept->capacity))
        return false;
    task->outcome.claimed = sink->enough_rows;
    return true;
}

u64 rows_size(const Query *query, RowsSink *sink, u64 room)
{
    u64 stride = MAX(sink->stride, 1), limit = largest_capacity(query, sink, room);
    u64 expected = (u64)MIN(sink->expected_rows, (double)limit);
    sink->capacity = MIN(MAX(4 * expected, MIN(FREE_BYTES, room / 4) / stride + 1), limit);
    if (expected <= room / stride)
        sink->capacity = MIN(sink->capacity, MAX(room / stride / 4, MIN(2 * expected, room / stride)));
    else /* an estimate alone does not fill a disk */
        sink->capacity =
            MIN(sink->capacity, MIN(expected + expected / 4, MOST_ROOMS_AT_FIRST * room / stride + 1));
    return MIN(sink->capacity * sink->stride, room);
}

static bool try_to_fill(const Job *job, Task *task)
{
    const RowsSink *sink = task->rows;
    buffer_allocate(job->query, sink->buffer, sink->capacity * sink->stride);
    bool filled;
    do {
        kept_texts_open(job->query, task);
        task->outcome = (Outcome){0};
        filled = true;
        for (u32 i = 0; filled && i < task->pass_count; i++)
            filled = pass_run(&task->passes[i], job->stage, &task->outcome);
        filled = filled || has_enough(task);
    } while (kept_texts_close(job->query, task, filled));
    return filled;
}

void rows_fill(const Job *job, Task *task)
{
    Query *query = job->query;
    RowsSink *sink = task->rows;
    u64 room = query_room(query), limit = largest_capacity(query, sink, room);
    for (; !try_to_fill(job, task); sink->capacity = MIN(next_capacity(sink, room), limit)) {
        buffer_free(query, sink->buffer);
        if (sink->capacity >= limit)
            query_out_of_memory(query, &host_pool);
    }
    *sink->count = task->outcome.claimed;
    buffer_shrink(query, sink->buffer, *sink->count * sink->stride);
}
