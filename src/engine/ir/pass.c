#include "engine/ir/pass.h"

#include "engine/runtime/clock.h"
#include "engine/ir/supply.h"

void pass_add(Pass *pass, Action action)
{
    PUSH(pass->graph->query, pass->actions, pass->action_count, action);
}

/* The parts of a conjunction become filters of their own, so that later ones see fewer rows. */
void pass_filter(Pass *pass, Node *condition)
{
    if (node_is_conjunction(condition)) {
        pass_filter(pass, condition->args[0]);
        pass_filter(pass, condition->args[1]);
    } else if (!node_is(condition, true)) {
        pass_add(pass, (Action){ACTION_FILTER, condition});
    }
}

void pass_check(Pass *pass, Node *error)
{
    if (!node_is(error, false))
        pass_add(pass, (Action){ACTION_CHECK, error});
}

void pass_store(Pass *pass, Node *address, u32 offset, u32 width, Node *value)
{
    if (width > sizeof(i64)) {
        pass_store(pass, address, offset, 8, node_op(pass->graph, OP_LOW_HALF, value, NULL, NULL));
        pass_store(pass, address, offset + 8, 8, node_op(pass->graph, OP_HIGH_HALF, value, NULL, NULL));
    } else if (width) {
        pass_add(pass, (Action){ACTION_STORE, value, address, .offset = offset, .width = width});
    }
}

Pass pass_copy(const Pass *pass)
{
    Pass copy = *pass;
    copy.action_count = 0;
    for (u32 i = 0; i < pass->action_count; i++)
        pass_add(&copy, pass->actions[i]);
    return copy;
}

static void number_column(Pass *pass, ScanColumn *column)
{
    Query *query = pass->graph->query;
    if (!column || column->visit == pass->graph->visits)
        return;
    column->visit = pass->graph->visits;
    column->number = PUSH(query, pass->columns, pass->column_count, column);
    u64 spared = column->approximate ? column->view->residual_bytes : 0;
    query->report.bytes_scanned += column->view->bytes - spared;
    query->report.residual_bytes += column->view->residual_bytes - spared;
}

static void number_node(Pass *pass, Node *node)
{
    if (!node || node->visit == pass->graph->visits)
        return;
    node->visit = pass->graph->visits;
    for (int i = 0; i < 3; i++)
        number_node(pass, node->args[i]);
    number_column(pass, node->column);
    node->number = PUSH(pass->graph->query, pass->nodes, pass->node_count, node);
}

static void number_action(Pass *pass, const Action *action)
{
    Node *operands[] = {action->value, action->address, action->result, action->condition, action->error};
    for (size_t i = 0; i < sizeof operands / sizeof(Node *); i++)
        number_node(pass, operands[i]);
    const Grouping *grouping = action->grouping;
    if (!grouping)
        return;
    number_node(pass, grouping->position);
    for (u32 i = 0; i < grouping->shape.key_words; i++)
        number_node(pass, grouping->key[i]);
    for (u32 i = 0; i < grouping->accumulator_count; i++)
        number_node(pass, grouping->accumulators[i].value);
}

static void number(Pass *pass)
{
    pass->graph->visits++;
    pass->node_count = pass->column_count = 0;
    for (u32 i = 0; i < pass->filter_count; i++)
        number_column(pass, pass->filters[i].column);
    for (u32 i = 0; i < pass->action_count; i++)
        number_action(pass, &pass->actions[i]);
    if (pass->node_count > PASS_MAX_NODES)
        query_decline(pass->graph->query, DECLINE_INEXACT, "a pipeline has over %d operations",
                      PASS_MAX_NODES);
}

bool pass_skips_segment(const Pass *pass, u64 segment)
{
    for (const ScanFilter *filter = pass->filters; filter < pass->filters + pass->filter_count; filter++) {
        CodeRange range = filter->column->view->ranges[segment];
        i128 high = filter->kind == SCAN_RANGE ? filter->high : (i128)filter->low + filter->size - 1;
        if ((filter->kind == SCAN_RANGE || filter->kind == SCAN_BITMAP) &&
            (range.max < filter->low || range.min > high))
            return true;
    }
    return false;
}

/* Back ends skip these by themselves, tile by tile; this only counts them. */
static u64 segments_out_of_range(const Pass *pass)
{
    u64 skipped = 0;
    for (u64 segment = 0; pass->filter_count && segment < pass->table->segment_count; segment++)
        skipped += pass_skips_segment(pass, segment);
    return skipped;
}

static u64 rows_out(const Outcome *outcome)
{
    return outcome->grouped ? outcome->grouped : outcome->claimed;
}

static double busy_ms(const QueryReport *report)
{
    return clock_ms() - report->load_ms - report->compile_ms - report->copy_ms;
}

static void run_and_report(Query *query, Pass *pass, Outcome *outcome)
{
    QueryReport *report = &query->report;
    double start = busy_ms(report);
    u64 before = rows_out(outcome);
    outcome->refined = 0;
    pass->first_tile = 0;
    pass->tile_count = pass->table ? pass->table->tile_count : tiles_for(pass->rows);
    if (pass->table)
        supply_and_run(pass, outcome);
    else
        query->machine->run(query, pass, outcome);
    if (report->passes < MAX_REPORTED_PASSES)
        report->first_passes[report->passes] = (PassReport){pass->rows, rows_out(outcome) - before,
                                                            (float)(busy_ms(report) - start), query->stage};
    report->passes++;
    report->rows_refined += outcome->refined;
}

static bool run_once(Pass *pass, Outcome *outcome)
{
    Query *query = pass->graph->query;
    if (pass->table) {
        query->report.segments += pass->table->segment_count;
        query->report.segments_skipped +=
            pass->yields_nothing ? pass->table->segment_count : segments_out_of_range(pass);
    }
    if (pass->rows == 0 || pass->yields_nothing)
        return true;
    number(pass);
    if (query->observe_pass)
        query->observe_pass(query, pass);
    if (query->rehearsing)
        return true;

    run_and_report(query, pass, outcome);
    if (outcome->stop & STOP_CANCELLED)
        query_end(query, ENDED_DISCONNECTED);
    if (outcome->stop & STOP_NO_MEMORY)
        query_out_of_memory(query, &host_pool);
    if (outcome->stop & STOP_INEXACT)
        query_decline(query, DECLINE_INEXACT, "a row raises an error, or is beyond the engine's range");
    return !outcome->stop;
}

static bool run_rounds(Pass *pass, const Rounds *rounds, Outcome *outcome)
{
    Query *query = pass->graph->query;
    if (!rounds || query->rehearsing)
        return run_once(pass, outcome);
    for (i64 round = 0; round < rounds->count; round++) {
        Pass build = rounds->build;
        query->machine->upload(query, rounds->current, &round, sizeof round);
        query->machine->finish(query);
        query_clear(query, rounds->heads, rounds->head_bytes);
        if (!run_once(&build, &(Outcome){0}))
            query_out_of_memory(query, query->machine->pool); /* one key has more rows than fit */
        query->report.partitions++;
        if (!run_rounds(pass, rounds->inner, outcome))
            return false;
    }
    return true;
}

bool pass_run(Pass *pass, Outcome *outcome)
{
    return run_rounds(pass, pass->rounds, outcome);
}
