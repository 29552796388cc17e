/*
 * What binding yields: a list of tasks and of the buffers that they use. Describing a job allocates nothing
 * on a device and runs nothing; that is for engine/schedule. Tasks run in order, and last as long as the
 * query.
 */
#ifndef STRATA_ENGINE_IR_JOB_H
#define STRATA_ENGINE_IR_JOB_H

#include "engine/ir/pass.h"

/* Rows that passes append. The scheduler picks the capacity, and runs them again if it was too low. */
typedef struct RowsSink {
    Buffer *buffer;
    u32 stride;
    u64 most_rows;
    double expected_rows;
    u64 enough_rows; /* if not 0, the passes may stop once there are so many */

    /* Set by the scheduler. */
    u64 capacity;
    u64 *count;
} RowsSink;

#define MAX_GROUP_ENTRIES (1LL << 30)

/* The table that passes add their rows to, each by its last action. The scheduler sizes it likewise. */
typedef struct GroupsSink {
    Buffer *entries;
    u64 most_rows;

    /* Set by the scheduler. */
    u64 positions;
    u64 rows;
} GroupsSink;

/* Where passes keep transient texts, until the query ends. The scheduler sizes it likewise. */
typedef struct KeptTexts {
    Buffer buffer;
    u64 capacity; /* in words; at first a guess */
    Node *store;  /* for pass_keep */
} KeptTexts;

KeptTexts *kept_texts_describe(Graph *graph, double expected_texts);

typedef enum TaskKind {
    TASK_ALLOCATE,
    TASK_CLEAR,
    TASK_FREE,
    TASK_FETCH, /* gives the buffer an `on_host`; no later task may write it */
    TASK_PASS,
    TASK_ANY_ROW, /* a pass that stops at the first row to reach its append; see task_found_row */
    TASK_ROWS,
    TASK_GROUPS,
    TASK_SORT,
    TASK_PREFIX_SUM,
    TASK_GATHER,
} TaskKind;

/* The last three are the device's primitives, with the operands that runtime/device.h names. */
typedef struct Task {
    TaskKind kind;
    Pass *passes;
    u32 pass_count;
    Outcome outcome; /* of the passes, once they have run */
    RowsSink *rows;
    GroupsSink *groups;
    KeptTexts *kept; /* optional, with either of those */
    Buffer *buffer;  /* the one that it writes */
    Buffer *from;
    Buffer *positions;
    u64 count;
    u32 stride;
    SortInput sort; /* its words are in `from` */
    u64 *total;     /* optional: where a prefix sum's last number goes */
} Task;

typedef struct Job {
    Query *query;
    i32 stage;
    Task **tasks;
    u32 task_count;
    u64 bytes;    /* of the buffers that it adds, as far as their sizes are known */
    bool awaited; /* binding cannot go on until it has run */
} Job;

Task *job_add(Job *job, Task task);
Task *job_add_pass(Job *job, Pass pass);

/* Finds out whether any row gets through the pass. */
Task *job_add_any_row(Job *job, Pass pass);

static inline bool task_found_row(const Task *any_row)
{
    return any_row->outcome.stop & STOP_FULL;
}

/* A buffer that is allocated at this point of the job, and lasts until stage `last_stage` has run. */
Buffer *job_buffer(Job *job, BufferKind kind, u64 size, i32 last_stage);

/* Likewise a working buffer of zeros. */
Buffer *job_zeros(Job *job, u64 size, i32 last_stage);

/* A buffer that a sink's task allocates. */
Buffer *job_sink_buffer(Job *job, BufferKind kind, i32 last_stage);

/* No later task may use the buffer. */
void job_free(Job *job, Buffer *buffer);

/* How much more one structure may take, beside the job's other buffers. */
u64 job_room(const Job *job);

#endif
