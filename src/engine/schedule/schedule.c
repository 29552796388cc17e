#include "engine/schedule/schedule.h"

#include "engine/runtime/workers.h"
#include "engine/schedule/admission.h"
#include "engine/schedule/buffers.h"
#include "engine/schedule/group_sizing.h"
#include "engine/schedule/passes.h"
#include "engine/schedule/row_sizing.h"

/* Compiling a job's passes side by side needs cores to spare. */
#define MIN_CORES_TO_COMPILE_AHEAD 4

const char *buffer_view(Query *query, const Buffer *buffer, u64 offset, u64 size)
{
    assert(buffer->address && offset + size <= buffer->size);
    if (buffer->on_host)
        return buffer->on_host + offset;
    char *copy = query_new(query, size, 1);
    query->device->download(query, copy, buffer->address + offset, size);
    return copy;
}

HostRows host_rows_view(Query *query, const StoredRows *stored, u64 first, u64 count)
{
    assert(first + count <= stored->count);
    return (HostRows){query, stored,
                      buffer_view(query, stored->buffer, first * stored->stride, count * stored->stride),
                      count};
}

static u64 size_sinks(const Job *job)
{
    u64 bytes = 0;
    for (u32 i = 0; i < job->task_count; i++) {
        Task *task = job->tasks[i];
        if (task->kind == TASK_ROWS)
            bytes += rows_size(job->query, task->rows, job_room(job));
        else if (task->kind == TASK_GROUPS)
            bytes += groups_size(job->query, task, job_room(job));
    }
    return bytes;
}

static bool is_primitive(const Task *task)
{
    return task->kind >= TASK_SORT;
}

static void prepare(const Job *job, Device *device)
{
    for (u32 i = 0; i < job->task_count; i++) {
        const Task *task = job->tasks[i];
        if (is_primitive(task))
            device->prepare(device, job->query, NULL);
        for (Pass *pass = task->passes; pass < task->passes + task->pass_count; pass++) {
            if (pass_is_idle(pass))
                continue;
            pass_number(pass);
            device->prepare(device, job->query, pass);
        }
    }
}

/* A program that has run here before has its kernels, and is spared writing their source twice. */
static void compile(const Job *job)
{
    Query *query = job->query;
    if (query->compiles_for)
        prepare(job, query->compiles_for);
    else if (query->device->prepare && query->budget.may_wait_for_compiler && admission_is_first_run(query) &&
             workers_available() >= MIN_CORES_TO_COMPILE_AHEAD)
        prepare(job, query->device);
}

static void run_primitive(Query *query, const Task *task)
{
    Device *device = query->device;
    void *to = task->buffer->address;
    if (task->kind == TASK_SORT) {
        SortInput input = task->sort;
        input.words = (u64 *)task->from->address;
        device->sort(query, &input, to);
    } else if (task->kind == TASK_GATHER) {
        device->gather(query, to, buffer_address(query, task->from), (const u32 *)task->positions->address,
                       task->count, task->stride);
    } else {
        device->prefix_sum(query, to, task->count);
        device->finish(query);
        if (task->total)
            *task->total =
                *(const u64 *)buffer_view(query, task->buffer, (task->count - 1) * sizeof(u64), sizeof(u64));
    }
}

static void run_task(const Job *job, Task *task)
{
    Query *query = job->query;
    Buffer *buffer = task->buffer;
    switch (task->kind) {
    case TASK_ALLOCATE:
        buffer_allocate(query, buffer,
                        buffer->items ? buffer->size * (*buffer->items + 1) + buffer->padding : buffer->size);
        break;
    case TASK_CLEAR:
        query->device->clear(query, buffer->address, buffer->size);
        break;
    case TASK_FREE:
        buffer_free(query, buffer);
        break;
    case TASK_FETCH:
        buffer->on_host = buffer_view(query, buffer, 0, buffer->size);
        break;
    case TASK_PASS:
    case TASK_ANY_ROW:
        if (!pass_run(task->passes, job->stage, &task->outcome) && task->kind == TASK_PASS)
            query_decline(query, DECLINE_FAULT, "a pipeline gave more rows than it counted");
        break;
    case TASK_ROWS:
        rows_fill(job, task);
        break;
    case TASK_GROUPS:
        groups_fill(job, task);
        break;
    default: {
        PassTimer timer = pass_timer_start(query);
        run_primitive(query, task);
        query->device->finish(query);
        u64 rows = task->kind == TASK_SORT ? task->sort.count : task->count;
        pass_timer_report(query, timer, (PassReport){rows, rows, .stage = job->stage});
    }
    }
}

void job_run(Job *job)
{
    Query *query = job->query;
    admission_enter(query, job->bytes + size_sinks(job));
    compile(job);
    for (u32 i = 0; i < job->task_count; i++)
        run_task(job, job->tasks[i]);
    query->device->finish(query);
    *job = (Job){query, job->stage};
}
