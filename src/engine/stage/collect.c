#include "engine/stage/collect.h"

#include "engine/ops/sink/rows.h"
#include "engine/schedule/schedule.h"

/* Of a join's rows, sums first get room for this many, or four times as many as were scanned. */
#define GUESSED_JOIN_ROWS (1 << 24)

static Relation *collect_as(Binder *binder, const SinkInput *input, double estimated_rows, BufferKind kind)
{
    const StoredRows *rows = rows_describe(binder, input, estimated_rows, kind);
    job_run(&binder->job);
    return relation_of_stored(binder, rows);
}

Relation *collect_rows(Binder *binder, const SinkInput *input, double estimated_rows)
{
    return collect_as(binder, input, estimated_rows, binder_rows_kind(binder));
}

Relation *collect_rows_in_order(Binder *binder, const SinkInput *input)
{
    const StoredRows *rows = rows_describe_in_order(binder, input);
    job_run(&binder->job);
    return relation_of_stored(binder, rows);
}

Relation *collect_any_row(Binder *binder, const SinkInput *input)
{
    StoredRows *rows = NEW(binder->query, StoredRows, 1);
    rows->buffer = job_buffer(&binder->job, BUFFER_WORKING, 0, binder->last_use);
    for (u32 i = 0; i < input->pipeline_count && rows->count == 0; i++) {
        const Task *search = job_add_any_row(&binder->job, input->pipelines[i].pass);
        job_run(&binder->job);
        rows->count = task_found_row(search);
    }
    return relation_of_stored(binder, rows);
}

Relation *collect_groups(Binder *binder, const GroupsRequest *request)
{
    const SinkInput *input = request->input;
    for (u64 rows = input->multiplies ? MAX(4 * input->scanned_rows, GUESSED_JOIN_ROWS) : input->scanned_rows;
         ;) {
        GroupsSink sink = {.most_rows = 1ULL << bits_for(rows)};
        Relation *groups = groups_describe(binder, request, &sink);
        job_run(&binder->job);
        groups->positions = sink.positions;
        groups->most_rows = request->key_count ? MIN(sink.positions, sink.rows) : 1;
        if (sink.rows <= sink.most_rows)
            return groups;
        job_free(&binder->job, sink.entries);
        rows = sink.rows;
    }
}

const Relation *collect_relation(Binder *binder, const Relation *relation)
{
    if (relation_is_stored(relation))
        return relation;
    SinkInput input =
        sink_input_of_relation(binder, relation, binder->yes, relation->columns, relation->width);
    return collect_rows(binder, &input, 0);
}

HostRows read_groups(Binder *binder, const GroupsRequest *request)
{
    const Relation *groups = collect_groups(binder, request);
    SinkInput input = sink_input_of_relation(binder, groups, binder->yes, groups->columns, groups->width);
    const StoredRows *rows = collect_as(binder, &input, 0, BUFFER_OUTBOUND)->stored;
    return host_rows_view(binder->query, rows, 0, rows->count);
}
