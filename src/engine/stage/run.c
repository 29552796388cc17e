#include "engine/stage/stage.h"
#include "engine/output/store.h"

/* For each stage, the last that reads it. */
static i32 *find_last_uses(Query *query)
{
    const Program *program = query->program;
    i32 *last_uses = NEW(query, i32, program->stage_count);
    for (i32 reader = 0; reader < program->stage_count; reader++) {
        Span pipelines = program->stages[reader].pipelines;
        for (i32 i = 0; i < pipelines.count; i++) {
            const Pipeline *pipeline = &program->pipelines[pipelines.first + i];
            if (pipeline->source == NONE)
                last_uses[pipeline->stage] = reader;
            for (i32 k = 0; k < pipeline->steps.count; k++)
                if (program->steps[pipeline->steps.first + k].kind != STEP_FILTER)
                    last_uses[program->steps[pipeline->steps.first + k].stage] = reader;
        }
    }
    last_uses[program->stage_count - 1] = WHOLE_QUERY;
    return last_uses;
}

static Relation *run_stage(Run *run, const Stage *stage)
{
    Inflow inflow = inflow_of_stage(run, stage);
    if (stage->kind == STAGE_GROUPS)
        return groups_collect(run, &inflow, stage->key_count,
                              run->query->program->lists + stage->aggregates.first, stage->estimated_rows);
    bool rehearsing = run->query->rehearsing; /* it then has no rows to rank, and no counts by tile */
    if (stage->limit != NONE && !rehearsing)
        return top_rows(run, &inflow, stage);
    bool in_order = run->query->request->store.target && run->last_use == WHOLE_QUERY && !rehearsing;
    Relation *rows =
        in_order ? rows_collect_in_order(run, &inflow) : rows_collect(run, &inflow, stage->estimated_rows);
    if (stage->kind == STAGE_PERCENTILES)
        return rehearsing ? NULL : percentiles_compute(run, rows, stage);
    return rows;
}

static Run *run_stages(Query *query)
{
    const Program *program = query->program;
    Run *run = NEW(query, Run, 1);
    binder_start(&run->binder, query);
    run->query = query;
    run->yields = NEW(query, Relation *, program->stage_count);
    run->feeds = NEW(query, Relation *, program->source_count);
    run->marks = NEW(query, Mark, program->mark_count);

    const i32 *last_uses = find_last_uses(query);
    for (; query->stage < program->stage_count; query->stage++) {
        run->last_use = last_uses[query->stage];
        run->yields[query->stage] = run_stage(run, &program->stages[query->stage]);
        if (!run->yields[query->stage])
            break;
        query_stage_done(query, query->stage);
    }
    return run;
}

Rows program_run(Query *query)
{
    Run *run = run_stages(query);
    const Program *program = query->program;
    const Stage *last = &program->stages[program->stage_count - 1];
    const Relation *result = run->yields[program->stage_count - 1];
    if (query->request->store.target)
        return store_result(run, result, last);
    return last->order.count ? relation_export_in_order(run, result, last) : relation_export(run, result);
}

void program_rehearse(Query *query)
{
    Run *run = run_stages(query);
    const Relation *result = run->yields[query->program->stage_count - 1];
    if (result && !result->stored)
        rows_collect_for_host(run, result);
}
