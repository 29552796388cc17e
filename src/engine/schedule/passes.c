#include "engine/schedule/passes.h"

#include "engine/runtime/clock.h"
#include "engine/schedule/buffers.h"
#include "engine/schedule/supply.h"

PassTimer pass_timer_start(const Query *query)
{
    const QueryReport *so_far = &query->statistics;
    return (PassTimer){clock_ms() - so_far->load_ms - so_far->compile_ms - so_far->copy_ms};
}

void pass_timer_report(Query *query, PassTimer timer, PassReport report)
{
    QueryReport *statistics = &query->statistics;
    report.ms = (float)(pass_timer_start(query).start - timer.start);
    if (statistics->passes < MAX_REPORTED_PASSES)
        statistics->first_passes[statistics->passes] = report;
    statistics->passes++;
}

/* Back ends skip segments by themselves, tile by tile; this only counts them. */
static void count_segments(const Pass *pass, QueryReport *statistics)
{
    u64 count = pass->table->segment_count, skipped = pass->yields_nothing ? count : 0;
    for (u64 segment = 0; pass->filter_count && !pass->yields_nothing && segment < count; segment++)
        skipped += pass_skips_segment(pass, segment);
    statistics->segments += count;
    statistics->segments_skipped += skipped;
}

static void count_bytes(const Pass *pass, QueryReport *statistics)
{
    for (u32 i = 0; i < pass->column_count; i++) {
        const ColumnView *view = pass->columns[i]->view;
        u64 spared = pass->columns[i]->approximate ? view->residual_bytes : 0;
        statistics->bytes_scanned += view->bytes - spared;
        statistics->residual_bytes += view->residual_bytes - spared;
    }
}

static u64 rows_out(const Outcome *outcome)
{
    return outcome->grouped ? outcome->grouped : outcome->claimed;
}

static void run_and_report(Query *query, Pass *pass, i32 stage, Outcome *outcome)
{
    PassTimer timer = pass_timer_start(query);
    u64 before = rows_out(outcome);
    outcome->refined = 0;
    pass->first_tile = 0;
    pass->tile_count = pass->tile_limit ? pass->tile_limit
                       : pass->table    ? pass->table->tile_count
                                        : tiles_for(pass->rows);
    if (pass->table)
        supply_and_run(pass, outcome);
    else
        query->device->run(query, pass, outcome);
    pass_timer_report(query, timer, (PassReport){pass->rows, rows_out(outcome) - before, .stage = stage});
    query->statistics.rows_refined += outcome->refined;
}

static bool run_once(Pass *pass, i32 stage, Outcome *outcome)
{
    Query *query = pass->graph->query;
    if (pass->table)
        count_segments(pass, &query->statistics);
    if (pass_is_idle(pass))
        return true;
    pass_number(pass);
    pass_resolve(pass);
    count_bytes(pass, &query->statistics);
    run_and_report(query, pass, stage, outcome);
    if (outcome->stop & STOP_CANCELLED)
        query_end(query, ENDED_DISCONNECTED);
    if (outcome->stop & STOP_NO_MEMORY)
        query_out_of_memory(query, &host_pool);
    if (outcome->stop & STOP_INEXACT)
        query_decline(query, DECLINE_INEXACT, "a row raises an error, or is beyond the engine's range");
    return !outcome->stop;
}

static bool run_rounds(Pass *pass, Rounds *rounds, i32 stage, Outcome *outcome)
{
    Query *query = pass->graph->query;
    if (!rounds)
        return run_once(pass, stage, outcome);
    for (rounds->current = 0; rounds->current < rounds->count; rounds->current++) {
        query->device->clear(query, rounds->heads->address, rounds->heads->size);
        if (!run_once(&rounds->build, stage, &(Outcome){0}))
            query_out_of_memory(query, query->device->pool); /* one key has more rows than fit */
        query->statistics.partitions++;
        if (!run_rounds(pass, rounds->inner, stage, outcome))
            return false;
    }
    return true;
}

bool pass_run(Pass *pass, i32 stage, Outcome *outcome)
{
    return run_rounds(pass, pass->rounds, stage, outcome);
}
