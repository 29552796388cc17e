#include "engine/stage/run.h"

#include "engine/ops/pipeline/pipeline.h"
#include "engine/output/result.h"
#include "engine/output/store.h"
#include "engine/schedule/admission.h"
#include "engine/schedule/schedule.h"
#include "engine/stage/collect.h"
#include "engine/stage/order.h"
#include "engine/stage/prefix.h"
#include "engine/stage/top_n.h"
#include "engine/stage/wide_extremes.h"

/* For each stage, the last that reads it. */
static i32 *find_last_uses(Query *query)
{
    const Program *program = query->program;
    i32 *last_uses = NEW(query, i32, program->stage_count);
    for (i32 reader = 0; reader < program->stage_count; reader++) {
        Span pipelines = program->stages[reader].pipelines;
        for (i32 i = 0; i < pipelines.count; i++) {
            const Pipeline *pipeline = &program->pipelines[pipelines.first + i];
            if (pipeline->source == NONE && pipeline->stage != NONE)
                last_uses[pipeline->stage] = reader;
            if (pipeline->gate != NONE)
                last_uses[pipeline->gate] = reader;
            for (i32 k = 0; k < pipeline->steps.count; k++)
                if (step_is_join(&program->steps[pipeline->steps.first + k]))
                    last_uses[program->steps[pipeline->steps.first + k].stage] = reader;
        }
    }
    last_uses[program->stage_count - 1] = WHOLE_QUERY;
    return last_uses;
}

static PipelineBinding *bind_pipeline(Binder *binder, Yields *yields, const Pipeline *pipeline,
                                      u64 tile_limit)
{
    PipelineBinder *state = pipeline_open(binder, yields, pipeline, tile_limit);
    PipelineBinding *binding;
    while ((binding = pipeline_bind(state)) == NULL)
        job_run(&binder->job);
    return binding;
}

static bool awaits_feed(const Program *program, const Yields *yields, const Pipeline *pipeline)
{
    return pipeline->source != NONE && program->sources[pipeline->source].kind == SOURCE_FEED &&
           !yields->feeds[pipeline->source];
}

/* A feed raises its errors at once, so those of the pipelines before it must be looked for first. */
static void look_for_errors(PipelineBinding *binding, Span outputs)
{
    Binder *binder = binding->binder;
    for (i32 i = 0; i < binder->query->program->mark_count; i++)
        if (binding->inputs->relation && binding->yields->marks[i].relation == binding->inputs->relation)
            return; /* its marks may not be set yet */
    Pass pass = pass_copy(&binding->pass);
    for (i32 i = 0; i < outputs.count; i++)
        pass_check(&pass, bind_expr(&binding->scope, binder->query->program->lists[outputs.first + i]).error);
    while (pass.action_count && pass.actions[pass.action_count - 1].kind != ACTION_CHECK)
        pass.action_count--;
    if (pass.action_count) {
        job_add_pass(&binder->job, pass);
        job_run(&binder->job);
    }
}

/* A pipeline that only sets marks is a pass of its own. */
static SinkInput bind_pipelines(Binder *binder, Yields *yields, const Stage *stage, u64 tile_limit)
{
    Query *query = binder->query;
    PipelineBinding **bindings = NEW(query, PipelineBinding *, stage->pipelines.count);
    Span *outputs = NEW(query, Span, stage->pipelines.count);
    u32 count = 0, checked = 0;
    for (i32 i = 0; i < stage->pipelines.count; i++) {
        const Pipeline *pipeline = &query->program->pipelines[stage->pipelines.first + i];
        for (; checked < count && awaits_feed(query->program, yields, pipeline); checked++)
            look_for_errors(bindings[checked], outputs[checked]);
        bindings[count] = bind_pipeline(binder, yields, pipeline, tile_limit);
        outputs[count] = pipeline->outputs;
        if (pipeline->marks_only)
            job_add_pass(&binder->job, bindings[count]->pass);
        else
            count++;
    }
    return sink_input_of_pipelines(bindings, outputs, count,
                                   stage->kind == STAGE_GROUPS ? stage->key_count : 0);
}

static Relation *collect_stage(Binder *binder, Yields *yields, const Stage *stage, u64 tile_limit)
{
    Query *query = binder->query;
    SinkInput input = bind_pipelines(binder, yields, stage, tile_limit);
    if (stage->kind == STAGE_ANY)
        return collect_any_row(binder, &input);
    if (stage->kind == STAGE_GROUPS)
        return collect_with_wide_extremes(
            binder, &(GroupsRequest){&input, stage->key_count,
                                     query->program->lists + stage->aggregates.first, stage->estimated_rows});
    for (u32 i = 0; stage->in_scan_order && i < input.pipeline_count; i++)
        if (input.pipelines[i].pass.rounds)
            query_decline(query, DECLINE_MEMORY, "a join whose rows must stay in order does not fit");
    if (stage->order.count)
        return collect_sorted(binder, &input, stage);
    if (stage->in_scan_order || (query->request->store.target && binder->last_use == WHOLE_QUERY))
        return collect_rows_in_order(binder, &input);
    if (input.multiplies && stage->limit != NONE && !stage->with_ties)
        input.enough_rows = MIN(stage_limit(binder, stage), MAX_ROWS);
    return collect_rows(binder, &input, tile_limit ? 0 : stage->estimated_rows);
}

static Relation *run_stage(Binder *binder, Yields *yields, const Stage *stage)
{
    Prefix prefix = prefix_first(binder, yields, stage);
    Relation *rows;
    do
        rows = collect_stage(binder, yields, stage, prefix.tiles);
    while (prefix_grow(&prefix, rows->most_rows));
    return rows;
}

static const Relation *run_stages(Binder *binder)
{
    Query *query = binder->query;
    const Program *program = query->program;
    Yields yields = {NEW(query, Relation *, program->stage_count),
                     NEW(query, Relation *, program->source_count), NEW(query, Mark, program->mark_count)};
    const i32 *last_uses = find_last_uses(query);
    for (i32 stage = 0; stage < program->stage_count; stage++) {
        binder->job.stage = stage;
        binder->last_use = MAX(last_uses[stage], stage);
        yields.stages[stage] = run_stage(binder, &yields, &program->stages[stage]);
        assert(binder->job.task_count == 0);
        query_stage_done(query, stage);
    }
    return yields.stages[program->stage_count - 1];
}

/* Where no code can hold a value or the table refuses a row, PostgreSQL takes the rows and says so. */
static bool all_storable(Binder *binder, const Relation *relation, const StoreRequest *request)
{
    Graph *graph = &binder->graph;
    i32 condition = request->target->condition;
    Node *refused = condition == NONE ? binder->no : node_not(graph, relation->columns[condition].value);
    for (u32 i = 0; i < request->target->width; i++) {
        const SqlValue *column = &relation->columns[request->columns[i].column];
        if (column->long_digits)
            return false;
        if (column->type == TYPE_EXACT)
            refused =
                node_or(graph, refused,
                        node_and_not(graph, node_outside(graph, sql_key(binder, column), I64_MIN, I64_MAX),
                                     column->null));
    }
    if (node_is_constant(refused))
        return !refused->min;
    Pass pass = {graph, relation->positions};
    pass_filter(&pass, refused);
    const Task *search = job_add_any_row(&binder->job, pass);
    job_run(&binder->job);
    return !task_found_row(search);
}

/* Returns false if the rows are to go back as values. */
static bool store_result(Binder *binder, const Relation **result)
{
    const StoreRequest *request = &binder->query->request->store;
    const Relation *rows = *result;
    if (!request->target || rows->most_rows < request->target->min_rows)
        return false;
    if (!relation_is_stored(rows)) {
        SinkInput input = sink_input_of_relation(binder, rows, binder->yes, rows->columns, rows->width);
        *result = rows = collect_rows_in_order(binder, &input);
    }
    if (rows->most_rows < request->target->min_rows || !all_storable(binder, rows, request))
        return false;
    store_rows(binder->query, rows);
    return true;
}

MessageKind program_run(Query *query)
{
    Binder *binder = NEW(query, Binder, 1);
    binder_start(binder, query);
    const Relation *result = run_stages(binder);
    const StoredRows *rows =
        store_result(binder, &result) ? &(StoredRows){0} : collect_relation(binder, result)->stored;
    admission_leave(query);
    return result_send(query, rows, rows->count ? result->width : 0);
}
